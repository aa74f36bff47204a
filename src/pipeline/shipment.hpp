#pragma once

// Decoded columns on their way from the host to a GPU. Each call writes one block straight into a
// pinned ring, points the columns at it, and returns it; it has arrived when the ring's mark has.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "memory/pinned_ring.hpp"
#include "pipeline/memory_piece.hpp"

namespace headrace {

/// The flat columns, after a copy of all columns' views. Those that `wanted` has as float32 are
/// narrowed on the way, and the rows of a row-major array stay together.
Buffer ship_values(std::span<ColumnRows> columns, std::int64_t rows,
                   arrow::FieldVector const& wanted, PinnedRing& ring, Allocator& allocator);

/// The other columns, which a table's builder keeps for longer.
Buffer ship_arrays(std::span<ColumnRows> columns, Device device, PinnedRing& ring,
                   Allocator& allocator);

}  // namespace headrace
