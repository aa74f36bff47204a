#include "table/tiles_gpu.cuh"
#include "table/value_view.hpp"

namespace headrace {

void launch_write_matrix(ViewDecoder const& decoder, RowRange rows, MatrixTarget target,
                         cuda::Stream stream) {
  tiles::gpu::write_matrix_async(decoder, rows, target, stream);
}

void launch_write_columns(ViewDecoder const& decoder, ColumnTarget* targets, std::int64_t first_row,
                          cuda::Stream stream) {
  tiles::gpu::write_columns_async(decoder, targets, first_row, stream);
}

}  // namespace headrace
