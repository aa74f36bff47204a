#include "headrace/dataset.hpp"
#include "io/listing.hpp"
#include "pipeline/run.hpp"
#include "sources/parquet/source.hpp"

namespace headrace {

Dataset scan(std::vector<std::string> const& paths, Options const& options) {
  Run run{options};
  return Dataset{pq::open_files(list_files(paths), run)};
}

}  // namespace headrace
