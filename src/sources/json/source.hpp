#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/scan.hpp"
#include "sources/file_source.hpp"

namespace headrace::json {

/// .json, .jsonl or .ndjson in any case, and perhaps that of a compression after it.
bool has_extension(std::string const& name);

/// Files that have been found, and not yet read.
struct UnreadFiles {
  std::vector<FileStamp> stamps;
  std::shared_ptr<arrow::RecordBatch> partitions;
  JsonOptions options;

  /// Whether one pass in place of two would be worth a later survey.
  [[nodiscard]] bool are_large(Run& run) const;

  /// Reads them once, to count their rows and find types that hold for all.
  std::shared_ptr<FileSource const> open(Run& run) const;

  /// The same, and in that pass a table on the host, unless its types show too late.
  std::pair<std::shared_ptr<FileSource const>, std::optional<Table>> open_and_load(
      std::optional<ColumnNames> const& columns, Run& run) const;
};

}  // namespace headrace::json
