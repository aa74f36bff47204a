#pragma once

// How a GPU runs a Decoder.

#include "core/cuda.hpp"
#include "table/tiles.hpp"

namespace headrace::tiles::gpu {

inline constexpr int strip_columns = 8;
inline constexpr int threads = strip_columns * Warp::size();
/// More would spill registers, and fewer would hide less of the loads' latency.
inline constexpr int blocks_per_multiprocessor = lesser(6, resident_threads / threads);

/// Each warp decodes a tile of one column, then the block writes the strip row by row.
template <class Out, class Decoder>
__global__ void __launch_bounds__(threads, blocks_per_multiprocessor)
    matrix_kernel(Decoder decoder, RowRange rows, MatrixTarget target) {
  // The padding spreads a row's values over the banks.
  __shared__ Out strip[strip_columns][tile_rows + Warp::size() / strip_columns];
  // Neighbouring blocks share rows, so that the L2 cache can join their writes.
  unsigned const strips = ceil_div(target.columns, strip_columns);
  auto const tile = tiles_of(rows).begin + blockIdx.x / strips;
  int const first_column = blockIdx.x % strips * strip_columns;
  int const warp = threadIdx.x / Warp::size();
  auto const source_of = [&](int column) {
    return first_column + column < target.columns ? target.source_of(first_column + column) : -1;
  };
  bool const has_column = source_of(warp) >= 0;
  if (has_column) decoder.template decode<Warp>(source_of(warp), tile, strip[warp]);

  auto const kept = within_tile(rows, tile);
  auto const first = static_cast<int>(kept.begin % tile_rows);
  auto const count = static_cast<int>(kept.size());
  auto* const to = static_cast<Out*>(target.data) + (kept.begin - rows.begin) * target.row_stride +
                   first_column * target.column_stride;
  if (target.row_stride == 1) {
    if (has_column)
      store_tile<Warp, Out>(strip[warp] + first, count, to, warp * target.column_stride);
    return;
  }
  __syncthreads();
  int const column = threadIdx.x % strip_columns;
  if (source_of(column) < 0) return;
  for (int row = threadIdx.x / strip_columns; row < count; row += threads / strip_columns) {
    to[row * target.row_stride + column] = strip[column][first + row];
  }
}

template <class Decoder>
__global__ void __launch_bounds__(threads, 4)
    columns_kernel(Decoder decoder, ColumnTarget* targets, std::int64_t first_row) {
  __shared__ TileRoom rooms[strip_columns];
  auto const tiles = ceil_div<std::int64_t>(decoder.rows, tile_rows);
  int const warp = threadIdx.x / Warp::size();
  auto const item = std::int64_t{blockIdx.x} * strip_columns + warp;
  auto const column = static_cast<int>(item / tiles);
  if (column >= decoder.columns) return;
  write_column_tile<Warp>(decoder, column, item % tiles, targets[column], first_row, rooms[warp]);
}

template <class Decoder>
void write_matrix_async(Decoder const& decoder, RowRange rows, MatrixTarget target,
                        cuda::Stream stream) {
  auto const blocks = tiles_of(rows).size() * ceil_div(target.columns, strip_columns);
  if (blocks == 0) return;
  auto* const kernel = target.value_bytes == sizeof(float) ? matrix_kernel<float, Decoder>
                                                           : matrix_kernel<double, Decoder>;
  kernel<<<blocks, threads, 0, stream>>>(decoder, rows, target);
  cuda::check(cudaGetLastError(), "start decoding");
}

template <class Decoder>
void write_columns_async(Decoder const& decoder, ColumnTarget* targets, std::int64_t first_row,
                         cuda::Stream stream) {
  auto const tiles = ceil_div<std::int64_t>(decoder.rows, tile_rows) * decoder.columns;
  if (tiles == 0) return;
  columns_kernel<<<ceil_div<std::int64_t>(tiles, strip_columns), threads, 0, stream>>>(
      decoder, targets, first_row);
  cuda::check(cudaGetLastError(), "start decoding");
}

}  // namespace headrace::tiles::gpu
