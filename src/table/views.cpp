#include "table/views.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>

#include "core/clones.hpp"
#include "table/arrow_buffer.hpp"
#include "table/tiles_cpu.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

using tiles::Area;

/// Calls that convert fewer values at once spend their time choosing how.
constexpr int fewest_neighbours = 8;

template <class Out>
void convert_rows(ValueView const& view, int columns, std::int64_t first, std::int64_t count,
                  Out* out) {
  constexpr std::int64_t most_at_once = 1 << 14;
  auto const width = bytes_of(view.scalar);
  bool const linear = columns == 1 || view.stride == std::int64_t{columns} * width;
  auto along = view;
  if (columns > 1) along.stride = width;
  for (auto const end = first + count; first < end;) {
    auto const taken = std::min(end - first, linear ? most_at_once : columns - first % columns);
    auto part = along.from_row(linear ? first : first % columns);
    if (!linear) part.data += first / columns * view.stride;
    read_values<Solo>(part, static_cast<int>(taken), out);
    first += taken;
    out += taken;
  }
}

HEADRACE_CPU_CLONES void convert_matrix_area(ViewDecoder const& decoder, Area const& area,
                                             RowRange rows, MatrixTarget const& target) {
  tiles::write_matrix_area(decoder, area, rows, target);
}

HEADRACE_CPU_CLONES void convert_column_area(ViewDecoder const& decoder, Area const& area,
                                             ColumnTarget* targets, std::int64_t first_row) {
  tiles::write_column_area(decoder, area, targets, first_row);
}

HEADRACE_CPU_CLONES void convert_to_floats(ValueView const& view, int columns, std::int64_t first,
                                           std::int64_t count, float* out) {
  convert_rows(view, columns, first, count, out);
}

/// Row-major to row-major needs no tiles.
bool write_whole_rows(ViewDecoder const& decoder, RowRange rows, MatrixTarget const& target,
                      ThreadPool& pool) {
  if (target.selection != nullptr || target.value_bytes != sizeof(float) ||
      target.column_stride != 1 || target.row_stride != target.columns ||
      count_neighbours({decoder.views, static_cast<std::size_t>(decoder.columns)}) !=
          target.columns) {
    return false;
  }
  constexpr std::int64_t part = 1 << 17;
  auto const count = rows.size() * target.columns;
  pool.parallel_for(ceil_div(count, part), [&](std::int64_t i) {
    convert_to_floats(decoder.views[0].from_row(rows.begin), target.columns, i * part,
                      std::min(part, count - i * part),
                      static_cast<float*>(target.data) + i * part);
  });
  return true;
}

}  // namespace

Scalar scalar_of(arrow::DataType const& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return Scalar::bit;
    case arrow::Type::INT8:
      return Scalar::int8;
    case arrow::Type::UINT8:
      return Scalar::uint8;
    case arrow::Type::INT16:
      return Scalar::int16;
    case arrow::Type::UINT16:
      return Scalar::uint16;
    case arrow::Type::INT32:
      return Scalar::int32;
    case arrow::Type::UINT32:
      return Scalar::uint32;
    case arrow::Type::INT64:
      return Scalar::int64;
    case arrow::Type::UINT64:
      return Scalar::uint64;
    case arrow::Type::HALF_FLOAT:
      return Scalar::float16;
    case arrow::Type::FLOAT:
      return Scalar::float32;
    case arrow::Type::DOUBLE:
      return Scalar::float64;
    case arrow::Type::DATE32:
    case arrow::Type::TIME32:
      return Scalar::time32;
    default:
      return ticks_per_second(type) > 0 ? Scalar::time64 : Scalar::none;
  }
}

ValueView view_of(arrow::ArrayData const& array, arrow::DataType const& wanted) {
  ValueView view;
  view.scalar = scalar_of(*array.type);
  if (view.scalar == Scalar::none) return view;
  view.data = bytes_in(array.buffers[1]);
  view.stride = bytes_of(view.scalar);
  view.validity = validity_of(array);
  view.scale = time_scale(*array.type, wanted);
  return view.from_row(array.offset);
}

int count_neighbours(std::span<ValueView const> views) {
  if (views.empty()) return 1;
  auto const& first = views.front();
  auto const width = bytes_of(first.scalar);
  if (width == 0 || first.scalar == Scalar::time32 || first.scalar == Scalar::time64) return 1;
  int count = 0;
  while (count < std::ssize(views) && views[count].scalar == first.scalar &&
         views[count].stride == first.stride && views[count].lookup == nullptr &&
         views[count].validity == nullptr && views[count].data - first.data == count * width) {
    ++count;
  }
  bool const fill_rows = first.stride == std::int64_t{count} * width;
  return count >= fewest_neighbours || (count > 0 && fill_rows) ? count : 1;
}

void narrow_values(ValueView const& view, int columns, std::int64_t first, std::int64_t count,
                   float* out) {
  convert_to_floats(view, columns, first, count, out);
}

void write_matrix_async(ViewDecoder const& decoder, RowRange rows, MatrixTarget target,
                        Queue const& queue, ThreadPool& pool) {
  if (queue.device().is_cuda()) return launch_write_matrix(decoder, rows, target, queue.stream());
  if (write_whole_rows(decoder, rows, target, pool)) return;
  tiles::for_areas(target.columns, tiles_of(rows), 16 * tiles::strip_columns, pool,
                   [&](Area const& area) { convert_matrix_area(decoder, area, rows, target); });
}

void write_columns_async(ViewDecoder const& decoder, ColumnTarget* targets, std::int64_t first_row,
                         Queue const& queue, ThreadPool& pool) {
  if (queue.device().is_cuda()) {
    return launch_write_columns(decoder, targets, first_row, queue.stream());
  }
  // Areas are wide and so fit the cache, since columns may share their cache lines.
  tiles::for_areas(
      decoder.columns, tiles_of({.begin = 0, .end = decoder.rows}), 4 * tiles::strip_columns, pool,
      [&](Area const& area) { convert_column_area(decoder, area, targets, first_row); });
}

}  // namespace headrace
