#pragma once

// Makes ValueViews, and writes their values on either device.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "core/queue.hpp"
#include "core/thread_pool.hpp"
#include "table/value_view.hpp"

namespace headrace {

/// How Arrow stores a flat type; `none` for any other.
Scalar scalar_of(arrow::DataType const& type);

/// Of an array on either device, with times in the unit of `wanted`. One that is not flat is null.
ValueView view_of(arrow::ArrayData const& array, arrow::DataType const& wanted);

/// How many of the first views are neighbours in the rows of one row-major array, without nulls
/// that converting would hide. At least 1.
int count_neighbours(std::span<ValueView const> views);

/// On the host: `count` values as float32, of the rows of `columns` neighbours in turn, from the
/// `first` such value.
void narrow_values(ValueView const& view, int columns, std::int64_t first, std::int64_t count,
                   float* out);

void write_matrix_async(ViewDecoder const& decoder, RowRange rows, MatrixTarget target,
                        Queue const& queue, ThreadPool& pool);
void write_columns_async(ViewDecoder const& decoder, ColumnTarget* targets, std::int64_t first_row,
                         Queue const& queue, ThreadPool& pool);

void launch_write_matrix(ViewDecoder const& decoder, RowRange rows, MatrixTarget target,
                         cuda::Stream stream);
void launch_write_columns(ViewDecoder const& decoder, ColumnTarget* targets, std::int64_t first_row,
                          cuda::Stream stream);

}  // namespace headrace
