#include "headrace/scan.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/filter.hpp"
#include "sources/csv/source.hpp"
#include "sources/parquet/source.hpp"

namespace headrace {
namespace {

bool are_csv(std::vector<Location> const& files, Format format) {
  if (format != Format::by_extension) return format == Format::csv;
  auto const is_csv = [](Location const& file) { return csv::has_extension(file.name); };
  auto const text_file = std::ranges::find_if(files, is_csv);
  auto const other = std::ranges::find_if_not(files, is_csv);
  if (text_file != files.end() && other != files.end()) {
    throw DataError{text(text_file->name, " is CSV and ", other->name, " is not; choose one kind ",
                         "with a pattern such as '*.parquet' or '*.csv'")};
  }
  return other == files.end();
}

}  // namespace

Dataset scan(std::vector<std::string> const& paths, Options const& options, ScanSpec const& spec) {
  Run run{on_host(options)};
  auto files = PartitionedFiles::of(list_files(paths));
  auto const for_rows = spec.filter ? files.prune(*spec.filter) : std::nullopt;
  if (std::ranges::any_of(files.files, [](auto const& file) { return file.store != nullptr; })) {
    run.expect_latency();
  }
  bool const is_csv = are_csv(files.files, spec.format);
  if (!is_csv && spec.csv != CsvOptions{}) {
    throw UsageError{text("options for CSV are given, but ", files.files.front().name,
                          " is taken as Parquet; to read it as CSV, set the format")};
  }
  auto const source = is_csv ? csv::open_files(files, spec.csv, run) : pq::open_files(files, run);
  return Dataset{for_rows ? filter_rows(source, *for_rows, run) : source};
}

}  // namespace headrace
