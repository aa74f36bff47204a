#include <algorithm>
#include <array>
#include <cstring>

#include "core/clones.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/column_tile.hpp"

namespace headrace::pq::cpu {
namespace {

/// A cache line of each row.
constexpr int strip_columns = 16;

/// The padding keeps a row's values out of each other's cache sets.
template <class Out>
using Strip = std::array<std::array<Out, tile_rows + 16>, strip_columns>;

/// What one thread takes at a time.
struct Area {
  RowRange tiles;
  int first_column = 0;
  int end_column = 0;
};

template <class Out>
void transpose_4x4(Strip<Out> const& strip, int column, int row, Out* to, std::int64_t stride) {
  using Four [[gnu::vector_size(4 * sizeof(Out))]] = Out;
  Four in[4];  // NOLINT(modernize-avoid-c-arrays): a template argument would lose the attribute.
  for (int i = 0; i < 4; ++i) std::memcpy(&in[i], &strip[column + i][row], sizeof(Four));
  auto const store_two = [&](Out* first, Four const& left, Four const& right) {
    Four const upper = __builtin_shufflevector(left, right, 0, 1, 4, 5);
    Four const lower = __builtin_shufflevector(left, right, 2, 3, 6, 7);
    std::memcpy(first, &upper, sizeof upper);
    std::memcpy(first + stride, &lower, sizeof lower);
  };
  store_two(to, __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5),
            __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5));
  store_two(to + 2 * stride, __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7),
            __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7));
}

template <class Out>
void store_strip(Strip<Out> const& strip, int columns, int first, int rows, Out* to,
                 MatrixTarget const& target) {
  if (target.row_stride == 1) {
    for (int column = 0; column < columns; ++column) {
      std::copy_n(strip[column].data() + first, rows, to + column * target.column_stride);
    }
    return;
  }
  int const whole_rows = rows / 4 * 4;
  int const whole_columns = columns / 4 * 4;
  for (int row = 0; row < whole_rows; row += 4) {
    for (int column = 0; column < whole_columns; column += 4) {
      transpose_4x4(strip, column, first + row, to + row * target.row_stride + column,
                    target.row_stride);
    }
  }
  for (int row = whole_columns < columns ? 0 : whole_rows; row < rows; ++row) {
    for (int column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      to[row * target.row_stride + column] = strip[column][first + row];
    }
  }
}

template <class Out>
void write_area(FragmentView const& fragment, Area const& area, RowRange rows,
                MatrixTarget const& target) {
  alignas(64) Strip<Out> strip{};
  for (int first = area.first_column; first < area.end_column; first += strip_columns) {
    auto const columns = std::min(strip_columns, area.end_column - first);
    for (auto tile = area.tiles.begin; tile < area.tiles.end; ++tile) {
      for (int i = 0; i < columns; ++i)
        decode_tile<Solo>(fragment, target.source_of(first + i), tile, strip[i].data());
      auto const kept = within_tile(rows, tile);
      auto* to = static_cast<Out*>(target.data) + (kept.begin - rows.begin) * target.row_stride +
                 first * target.column_stride;
      store_strip(strip, columns, static_cast<int>(kept.begin % tile_rows),
                  static_cast<int>(kept.size()), to, target);
    }
  }
}

HEADRACE_CPU_CLONES void write_matrix_area(FragmentView const& fragment, Area const& area,
                                           RowRange rows, MatrixTarget const& target) {
  if (target.value_bytes == sizeof(float)) {
    write_area<float>(fragment, area, rows, target);
  } else {
    write_area<double>(fragment, area, rows, target);
  }
}

HEADRACE_CPU_CLONES void write_column_area(FragmentView const& fragment, Area const& area,
                                           ColumnTarget* targets, std::int64_t first_row) {
  TileRoom room{};
  for (int column = area.first_column; column < area.end_column; ++column) {
    // Counted apart, or threads would fight over the targets' cache lines.
    auto const& shared = targets[column];
    ColumnTarget own{.values = shared.values, .validity = shared.validity, .layout = shared.layout};
    for (auto tile = area.tiles.begin; tile < area.tiles.end; ++tile) {
      write_column_tile<Solo>(fragment, column, tile, own, first_row, room);
    }
    atomic_add(targets[column].null_count, own.null_count);
  }
}

HEADRACE_CPU_CLONES void index_page_range(FragmentView const& fragment, int begin, int end) {
  for (int page = begin; page < end; ++page) index_page(fragment, page);
}

/// Shares out areas of about `area_values` values, at most `widest` columns across.
template <class Body>
void for_areas(int columns, RowRange tiles, int widest, ThreadPool& pool, Body const& body) {
  constexpr std::int64_t area_values = 1 << 18;
  if (columns == 0) return;
  auto const width = std::min(columns, widest);
  auto const height = ceil_div<std::int64_t>(area_values / tile_rows, width);
  auto const down = ceil_div(tiles.size(), height);
  pool.parallel_for(down * ceil_div(columns, width), [&](std::int64_t i) {
    auto const first_tile = tiles.begin + i % down * height;
    auto const first_column = static_cast<int>(i / down) * width;
    body(Area{.tiles = {.begin = first_tile, .end = std::min(tiles.end, first_tile + height)},
              .first_column = first_column,
              .end_column = std::min(columns, first_column + width)});
  });
}

}  // namespace

void index_pages(FragmentView const& fragment, ThreadPool& pool) {
  constexpr int pages_at_once = 64;
  pool.parallel_for(ceil_div(fragment.page_count, pages_at_once), [&](std::int64_t i) {
    auto const begin = static_cast<int>(i) * pages_at_once;
    index_page_range(fragment, begin, std::min(fragment.page_count, begin + pages_at_once));
  });
}

void write_matrix(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                  ThreadPool& pool) {
  // Whole rows where they are contiguous; else one column, whose dictionary then stays in cache.
  auto const widest = target.row_stride == 1 ? 1 : 16 * strip_columns;
  for_areas(target.columns, tiles_of(rows), widest, pool,
            [&](Area const& area) { write_matrix_area(fragment, area, rows, target); });
}

void write_columns(FragmentView const& fragment, ColumnTarget* targets, std::int64_t first_row,
                   ThreadPool& pool) {
  for_areas(fragment.columns, tiles_of({.begin = 0, .end = fragment.rows}), 1, pool,
            [&](Area const& area) { write_column_area(fragment, area, targets, first_row); });
}

}  // namespace headrace::pq::cpu
