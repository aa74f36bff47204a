#include "headrace/scan.hpp"

#include <arrow/record_batch.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/condition.hpp"
#include "pipeline/filter.hpp"
#include "sources/csv/source.hpp"
#include "sources/json/source.hpp"
#include "sources/parquet/source.hpp"
#include "sources/plain_file.hpp"

namespace headrace {
namespace {

char const* name_of(Format format) {
  constexpr std::array names{"", "Parquet", "CSV", "JSON"};
  return names[static_cast<std::size_t>(format)];
}

Format format_by_name(Location const& file) {
  if (csv::has_extension(file.name)) return Format::csv;
  return json::has_extension(file.name) ? Format::json : Format::parquet;
}

Format format_of(std::vector<Location> const& files, ScanSpec const& spec) {
  auto const& first = files.front();
  auto const format = spec.format == Format::by_extension ? format_by_name(first) : spec.format;
  for (auto const& file : files) {
    if (spec.format != Format::by_extension || format_by_name(file) == format) continue;
    auto const& known = format == Format::parquet ? file : first;
    throw DataError{text(known.name, " is ", name_of(format_by_name(known)), " and ",
                         (&known == &file ? first : file).name, " is not; choose one kind ",
                         "with a pattern such as '*.parquet', '*.csv' or '*.jsonl'")};
  }
  for (auto const& [kind, has_options] : {std::pair{Format::csv, spec.csv != CsvOptions{}},
                                          std::pair{Format::json, spec.json.skip_bad_records}}) {
    if (!has_options || kind == format) continue;
    throw UsageError{text("options for ", name_of(kind), " are given, but ", first.name,
                          " is taken as ", name_of(format), "; to read it as ", name_of(kind),
                          ", set the format")};
  }
  return format;
}

void prepare_for(PartitionedFiles const& files, Run& run) {
  if (std::ranges::any_of(files.files, [](auto const& file) { return file.store != nullptr; })) {
    run.expect_latency();
  }
}

json::UnreadFiles find_json(PartitionedFiles const& files, ScanSpec const& spec, Run& run) {
  return {
      .stamps = stamp_files(files.files, run), .partitions = files.values, .options = spec.json};
}

std::shared_ptr<FileSource const> open(PartitionedFiles const& files, ScanSpec const& spec,
                                       Run& run) {
  auto const format = format_of(files.files, spec);
  if (format == Format::json) return find_json(files, spec, run).open(run);
  return format == Format::csv ? csv::open_files(files, spec.csv, run) : pq::open_files(files, run);
}

Dataset open_and_filter(PartitionedFiles const& all, ScanSpec const& spec, Run& run) {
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

}  // namespace

struct LazyScan::State {
  json::UnreadFiles unread;

  [[nodiscard]] std::optional<Dataset> kept() const {
    std::scoped_lock const lock{mutex_};
    return data_;
  }

  /// Of threads that read the files at once, the first to finish counts.
  Dataset keep(Dataset const& data) {
    std::scoped_lock const lock{mutex_};
    return data_ ? *data_ : data_.emplace(data);
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Dataset> data_;
};

Dataset scan(std::vector<std::string> const& paths, Options const& options, ScanSpec const& spec) {
  return LazyScan{paths, options, spec}.dataset(options);
}

LazyScan::LazyScan(std::vector<std::string> const& paths, Options const& options,
                   ScanSpec const& spec)
    : state_{std::make_shared<State>()} {
  Run run{on_host(options)};
  auto const files = PartitionedFiles::of(list_files(paths));
  prepare_for(files, run);
  if (spec.filter || format_of(files.files, spec) != Format::json) {
    state_->keep(open_and_filter(files, spec, run));
    return;
  }
  state_->unread = find_json(files, spec, run);
  if (!state_->unread.are_large(run)) state_->keep(Dataset{state_->unread.open(run)});
}

bool LazyScan::is_read() const { return state_->kept().has_value(); }

Dataset LazyScan::dataset(Options const& options) const {
  if (auto const data = state_->kept()) return *data;
  Run run{on_host(options)};
  return state_->keep(Dataset{state_->unread.open(run)});
}

Table LazyScan::to_table(std::optional<ColumnNames> const& columns, Options const& options) const {
  if (!is_read() && !options.device.is_cuda()) {
    Run run{options};
    auto const [source, table] = state_->unread.open_and_load(columns, run);
    state_->keep(Dataset{source});
    if (table) return *table;
  }
  auto const data = dataset(options);
  return data.to_table(columns.value_or(data.column_names()), options);
}

}  // namespace headrace
