#pragma once

// How CPU threads run a Decoder.

#include <algorithm>
#include <array>
#include <cstring>

#include "core/thread_pool.hpp"
#include "table/tiles.hpp"

namespace headrace::tiles {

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

template <class Out, class Decoder>
void write_strips(Decoder const& decoder, Area const& area, RowRange rows,
                  MatrixTarget const& target) {
  alignas(64) Strip<Out> strip{};
  for (int first = area.first_column, columns = 0; first < area.end_column;
       first += std::max(columns, 1)) {
    auto const most = std::min(strip_columns, area.end_column - first);
    for (columns = 0; columns < most && target.source_of(first + columns) >= 0;) ++columns;
    for (auto tile = area.tiles.begin; columns > 0 && tile < area.tiles.end; ++tile) {
      for (int i = 0; i < columns; ++i) {
        decoder.template decode<Solo>(target.source_of(first + i), tile, strip[i].data());
      }
      auto const kept = within_tile(rows, tile);
      auto* to = static_cast<Out*>(target.data) + (kept.begin - rows.begin) * target.row_stride +
                 first * target.column_stride;
      store_strip(strip, columns, static_cast<int>(kept.begin % tile_rows),
                  static_cast<int>(kept.size()), to, target);
    }
  }
}

template <class Decoder>
void write_matrix_area(Decoder const& decoder, Area const& area, RowRange rows,
                       MatrixTarget const& target) {
  if (target.value_bytes == sizeof(float)) {
    write_strips<float>(decoder, area, rows, target);
  } else {
    write_strips<double>(decoder, area, rows, target);
  }
}

template <class Decoder>
void write_column_area(Decoder const& decoder, Area const& area, ColumnTarget* targets,
                       std::int64_t first_row) {
  TileRoom room{};
  for (int column = area.first_column; column < area.end_column; ++column) {
    // Counted apart, or threads would fight over the targets' cache lines.
    auto const& shared = targets[column];
    ColumnTarget own{.values = shared.values, .validity = shared.validity, .layout = shared.layout};
    for (auto tile = area.tiles.begin; tile < area.tiles.end; ++tile) {
      write_column_tile<Solo>(decoder, column, tile, own, first_row, room);
    }
    atomic_add(targets[column].null_count, own.null_count);
  }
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

}  // namespace headrace::tiles
