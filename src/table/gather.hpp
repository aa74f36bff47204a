#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>

#include "table/targets.hpp"
#include "table/workspace.hpp"

namespace headrace {

/// Row numbers in the device's memory, all in range.
struct Rows {
  std::int64_t const* numbers = nullptr;
  std::int64_t count = 0;

  static Rows in(Buffer const& buffer) {
    return {.numbers = buffer.data<std::int64_t>(),
            .count = buffer.size / std::int64_t{sizeof(std::int64_t)}};
  }
};

/// The row numbers at these places of an order, which are ready.
Buffer list_rows(Permutation order, RowRange places, Workspace const& work);

/// The numbers, from the range's start, of the rows that are set in a bitmap on the host.
Buffer list_set_rows(std::uint8_t const* bitmap, RowRange range, Workspace const& work);

/// Those rows of arrays, as compact arrays that are ready. Before and after, they are on the
/// workspace's device unless they `stays_on_host`. Dictionaries are shared, wherever they are.
arrow::ArrayDataVector gather(arrow::ArrayDataVector const& arrays, Rows rows,
                              Workspace const& work);

/// Copies those of the arrays that `stays_on_host`, if the devices differ.
arrow::ArrayDataVector move_host_types(arrow::ArrayDataVector arrays, Device from, Device to,
                                       ThreadPool& pool);

/// Texts that stand after their 32-bit lengths as the offsets and bytes of a large Arrow array.
arrow::BufferVector gather_entries(ops::MeasureEntries entries, std::int64_t rows,
                                   Workspace const& work);

}  // namespace headrace
