#pragma once

// Brings host arrays, as sources have them, into the types and the form that Pieces hold.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "headrace/error.hpp"
#include "table/types.hpp"

namespace headrace {

/// A fault in one row of an array, whose place in a file the caller knows.
struct RowError : DataError {
  RowError(std::int64_t row, std::string const& cause) : DataError{cause}, row{row} {}

  std::int64_t row;
};

/// Before any call of Arrow's compute functions.
void start_arrow_compute();

/// The array as `type`: its own widened, one that it was merged into, or what a matrix wants.
std::shared_ptr<arrow::Array> conform(std::shared_ptr<arrow::Array> array, TypePointer const& type);

/// The same for consecutive arrays, whose rows a RowError counts together.
arrow::ArrayVector conform_all(arrow::ArrayVector arrays, TypePointer const& type);

/// Arrays of one type as one that is compact: no offsets of its own, nulls counted, and buffers
/// and children that hold its rows alone. One array's text is shared, not copied.
std::shared_ptr<arrow::ArrayData> compact(arrow::ArrayVector const& arrays);

}  // namespace headrace
