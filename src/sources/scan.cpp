#include "headrace/scan.hpp"

#include <arrow/record_batch.h>

#include <algorithm>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/condition.hpp"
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

std::shared_ptr<FileSource const> open(PartitionedFiles const& files, ScanSpec const& spec,
                                       Run& run) {
  if (std::ranges::any_of(files.files, [](auto const& file) { return file.store != nullptr; })) {
    run.expect_latency();
  }
  bool const is_csv = are_csv(files.files, spec.format);
  if (!is_csv && spec.csv != CsvOptions{}) {
    throw UsageError{text("options for CSV are given, but ", files.files.front().name,
                          " is taken as Parquet; to read it as CSV, set the format")};
  }
  return is_csv ? csv::open_files(files, spec.csv, run) : pq::open_files(files, run);
}

}  // namespace

Dataset scan(std::vector<std::string> const& paths, Options const& options, ScanSpec const& spec) {
  Run run{on_host(options)};
  auto const all = PartitionedFiles::of(list_files(paths));
  if (!spec.filter) return Dataset{open(all, spec, run)};

  auto kept = all;
  auto for_rows = kept.prune(*spec.filter);
  auto source = open(kept, spec, run);
  // Folders cannot decide if files have their column too, or if one is in other folders alone.
  bool const folders_suffice = std::ranges::all_of(columns_in(*spec.filter), [&](auto const& name) {
    return source->stores(name) != (all.values->GetColumnByName(name) != nullptr);
  });
  if (!folders_suffice) {
    if (kept.files.size() < all.files.size()) source = open(all, spec, run);
    for_rows = spec.filter;
  }
  return Dataset{for_rows ? filter_rows(source, *for_rows, run) : source};
}

}  // namespace headrace
