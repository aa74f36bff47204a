#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/cuda.hpp"
#include "pipeline/memory_piece.hpp"

namespace headrace {

/// Decoded columns on their way from the host to a GPU, as one block.
struct Shipment {
  std::vector<ColumnRows> columns;  ///< As they will lie there.
  Buffer block;                     ///< It starts with their views.
  cuda::Event arrived;
};

/// Writes the columns straight into the calling thread's pinned ring. Those that `wanted` has as
/// float32 are narrowed on the way, and the rows of a row-major array stay together.
Shipment ship(std::vector<ColumnRows> const& columns, std::int64_t rows,
              arrow::FieldVector const& wanted, Device device, Allocator& allocator);

}  // namespace headrace
