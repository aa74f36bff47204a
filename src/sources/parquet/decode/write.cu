#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/tile.hpp"
#include "table/tiles_gpu.cuh"

namespace headrace::pq::gpu {

void write_matrix_async(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                        cuda::Stream stream) {
  tiles::gpu::write_matrix_async(PageDecoder{fragment}, rows, target, stream);
}

void write_columns_async(FragmentView const& fragment, ColumnTarget* targets,
                         std::int64_t first_row, cuda::Stream stream) {
  tiles::gpu::write_columns_async(PageDecoder{fragment}, targets, first_row, stream);
}

}  // namespace headrace::pq::gpu
