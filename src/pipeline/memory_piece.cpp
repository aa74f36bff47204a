#include "pipeline/memory_piece.hpp"

#include <arrow/array/data.h>
#include <arrow/util/byte_size.h>

#include <utility>

#include "table/types.hpp"
#include "table/views.hpp"

namespace headrace {

ColumnRows ColumnRows::of(std::shared_ptr<arrow::ArrayData> array, arrow::DataType const& wanted) {
  if (!is_flat(wanted)) return {.values = {}, .array = std::move(array), .owner = nullptr};
  return {.values = view_of(*array, wanted), .array = nullptr, .owner = array};
}

MemoryPiece::MemoryPiece(std::vector<ColumnRows> columns, std::int64_t rows, Buffer views,
                         std::int64_t bytes)
    : columns_{std::move(columns)},
      views_{std::move(views)},
      decoder_{.views = views_.data<ValueView>(),
               .rows = rows,
               .columns = static_cast<std::int32_t>(columns_.size())},
      bytes_{bytes} {}

std::shared_ptr<MemoryPiece> MemoryPiece::of(std::vector<ColumnRows> columns, std::int64_t rows,
                                             Run& run) {
  std::vector<ValueView> views;
  std::int64_t bytes = 0;
  for (auto const& column : columns) {
    views.push_back(column.values);
    bytes += column.array ? arrow::util::TotalBufferSize(*column.array)
                          : rows * bytes_of(column.values.scalar);
  }
  auto copy = run.allocator().scratch_copy<ValueView>(views, run.queue());
  run.queue().synchronize();
  return std::make_shared<MemoryPiece>(std::move(columns), rows, std::move(copy), bytes);
}

std::shared_ptr<MemoryPiece> MemoryPiece::of(arrow::ArrayDataVector const& arrays,
                                             std::int64_t rows, Run& run) {
  std::vector<ColumnRows> columns;
  for (auto const& array : arrays) columns.push_back(ColumnRows::of(array, *array->type));
  return of(std::move(columns), rows, run);
}

void MemoryPiece::write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                               Run& run) const {
  auto const held = apply_choice(choice, target, run);
  write_matrix_async(decoder_, rows, target, run.queue(), run.pool());
  run.queue().synchronize();
}

void MemoryPiece::write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const {
  write_columns_async(decoder_, targets, first_row, run.queue(), run.pool());
  run.queue().synchronize();
}

arrow::ArrayDataVector MemoryPiece::arrays(Run& /*run*/) const {
  arrow::ArrayDataVector arrays;
  for (auto const& column : columns_) arrays.push_back(column.array);
  return arrays;
}

}  // namespace headrace
