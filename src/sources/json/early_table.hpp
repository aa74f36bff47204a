#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>
#include <vector>

#include "headrace/dataset.hpp"
#include "sources/json/block.hpp"
#include "table/growing_array.hpp"

namespace headrace::json {

/// A block as a struct of columns, decoded before its types were certain. It may be null.
using Draft = std::shared_ptr<arrow::ArrayData>;

/// Columns that are decoded during the survey, on the bet that its first blocks have the types of
/// all. If a later one changes them, the table starts again, or gives up where that costs too much.
class EarlyTable {
 public:
  /// All columns by default.
  EarlyTable(std::optional<ColumnNames> columns, bool nested_as_text)
      : columns_{std::move(columns)}, nested_as_text_{nested_as_text} {}

  /// What drafts should be; null if none are wanted. Any thread may ask.
  [[nodiscard]] TypePointer type() const;

  /// Before the block that changed the shape is appended. Throws DataError, as `append` does.
  void retype(Shape const& shape, std::int64_t all_bytes);
  /// The file's last block, which is decoded now unless the draft has the right type.
  void append(JsonFile const& file, Draft const& draft);

  /// Does the copying that appending has left. Any thread may.
  void help(bool finishes = false);

  /// A struct of the wanted columns that the files have. Null if it gave up.
  std::shared_ptr<arrow::ArrayData> finish(Allocator& allocator) &&;

 private:
  void decode(JsonFile const& file, Block const& block);
  void add(arrow::ArrayData const& records);

  std::optional<ColumnNames> columns_;
  bool nested_as_text_;
  mutable std::mutex mutex_;
  TypePointer type_;
  std::vector<PendingCopy> copies_;
  std::shared_mutex copying_;
  std::optional<GrowingArray> rows_;
  bool gave_up_ = false;
  std::vector<std::pair<JsonFile const*, std::size_t>> blocks_;
  std::int64_t bytes_ = 0;
  std::int64_t repeated_bytes_ = 0;
  Parser parser_;
};

}  // namespace headrace::json
