#pragma once

#include <cstdint>

#include "core/team.hpp"

namespace headrace {

struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] HEADRACE_HD std::int64_t size() const { return end - begin; }
};

/// Rows of a float32 or float64 matrix. One of the strides, which count values, is 1.
struct MatrixTarget {
  void* data = nullptr;
  int value_bytes = 4;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int32_t columns = 0;
  /// In the device's memory: which of the source's columns each one is, or -1 to leave it as it
  /// is. Null for all in order.
  std::int32_t const* selection = nullptr;

  [[nodiscard]] HEADRACE_HD int source_of(int column) const {
    return selection == nullptr ? column : selection[column];
  }

  [[nodiscard]] MatrixTarget from_row(std::int64_t row) const {
    auto moved = *this;
    moved.data = static_cast<std::uint8_t*>(data) + row * row_stride * value_bytes;
    return moved;
  }
};

/// How a column's values are laid out. Times and float16 are stored as integers of their width.
enum class Layout : std::uint8_t { none, bits, int8, int16, int32, int64, float32, float64 };

/// A flat Arrow column being filled. Its bitmaps start zeroed.
struct ColumnTarget {
  void* values = nullptr;
  std::uint32_t* validity = nullptr;  ///< Null if the column cannot have nulls.
  std::uint64_t null_count = 0;
  Layout layout = Layout::none;
};

}  // namespace headrace
