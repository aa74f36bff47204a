#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "headrace/scan.hpp"
#include "pipeline/memory_piece.hpp"
#include "table/types.hpp"

namespace headrace {

using Chunks = std::shared_ptr<arrow::ChunkedArray>;

/// A readable column of a frame, ready to be cut anywhere.
class Slicer {
 public:
  Slicer(FrameColumn column, TypePointer wanted);

  [[nodiscard]] std::int64_t bytes_of_a_row() const;
  [[nodiscard]] ColumnRows slice(RowRange rows) const;

 private:
  [[nodiscard]] std::int64_t rows() const { return ends_.empty() ? 0 : ends_.back(); }

  FrameColumn column_;
  TypePointer wanted_;
  std::vector<std::int64_t> ends_;  ///< Of its chunks.
};

}  // namespace headrace
