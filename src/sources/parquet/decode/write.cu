#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/column_tile.hpp"

namespace headrace::pq::gpu {
namespace {

constexpr int strip_columns = 8;
constexpr int threads = strip_columns * Warp::size();
/// More would spill registers, and fewer would hide less of the loads' latency.
constexpr int blocks_per_multiprocessor = lesser(6, resident_threads / threads);

/// Each warp decodes a tile of one column, then the block writes the strip row by row.
template <class Out>
__global__ void __launch_bounds__(threads, blocks_per_multiprocessor)
    matrix_kernel(FragmentView fragment, RowRange rows, MatrixTarget target) {
  // The padding spreads a row's values over the banks.
  __shared__ Out strip[strip_columns][tile_rows + Warp::size() / strip_columns];
  // Neighbouring blocks share rows, so that the L2 cache can join their writes.
  unsigned const strips = ceil_div(target.columns, strip_columns);
  auto const tile = tiles_of(rows).begin + blockIdx.x / strips;
  int const first_column = blockIdx.x % strips * strip_columns;
  int const warp = threadIdx.x / Warp::size();
  bool const has_column = first_column + warp < target.columns;
  if (has_column)
    decode_tile<Warp>(fragment, target.source_of(first_column + warp), tile, strip[warp]);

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
  if (first_column + column >= target.columns) return;
  for (int row = threadIdx.x / strip_columns; row < count; row += threads / strip_columns) {
    to[row * target.row_stride + column] = strip[column][first + row];
  }
}

__global__ void __launch_bounds__(threads, 4)
    columns_kernel(FragmentView fragment, ColumnTarget* targets, std::int64_t first_row) {
  __shared__ TileRoom rooms[strip_columns];
  auto const tiles = ceil_div<std::int64_t>(fragment.rows, tile_rows);
  int const warp = threadIdx.x / Warp::size();
  auto const item = std::int64_t{blockIdx.x} * strip_columns + warp;
  auto const column = static_cast<int>(item / tiles);
  if (column >= fragment.columns) return;
  write_column_tile<Warp>(fragment, column, item % tiles, targets[column], first_row, rooms[warp]);
}

}  // namespace

void write_matrix_async(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                        cuda::Stream stream) {
  auto const blocks = tiles_of(rows).size() * ceil_div(target.columns, strip_columns);
  if (blocks == 0) return;
  auto* const kernel =
      target.value_bytes == sizeof(float) ? matrix_kernel<float> : matrix_kernel<double>;
  kernel<<<blocks, threads, 0, stream>>>(fragment, rows, target);
  cuda::check(cudaGetLastError(), "start decoding");
}

void write_columns_async(FragmentView const& fragment, ColumnTarget* targets,
                         std::int64_t first_row, cuda::Stream stream) {
  auto const tiles = ceil_div<std::int64_t>(fragment.rows, tile_rows) * fragment.columns;
  if (tiles == 0) return;
  columns_kernel<<<ceil_div<std::int64_t>(tiles, strip_columns), threads, 0, stream>>>(
      fragment, targets, first_row);
  cuda::check(cudaGetLastError(), "start decoding");
}

}  // namespace headrace::pq::gpu
