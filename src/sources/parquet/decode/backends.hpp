#pragma once

// How each device runs the shared decoders. Damage goes to the fragment's fault.

#include <cstdint>

#include "core/cuda.hpp"
#include "core/thread_pool.hpp"
#include "sources/parquet/decode/page.hpp"
#include "table/targets.hpp"

namespace headrace::pq {

namespace cpu {

/// The pages are decompressed already.
void index_pages(FragmentView const& fragment, ThreadPool& pool);
void write_matrix(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                  ThreadPool& pool);
void write_columns(FragmentView const& fragment, ColumnTarget* targets, std::int64_t first_row,
                   ThreadPool& pool);

}  // namespace cpu

namespace gpu {

/// Checks and decompresses the pages that have stored bytes, and indexes all.
void prepare_pages_async(FragmentView const& fragment, bool has_zstd, cuda::Stream stream);
void write_matrix_async(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                        cuda::Stream stream);
void write_columns_async(FragmentView const& fragment, ColumnTarget* targets,
                         std::int64_t first_row, cuda::Stream stream);

}  // namespace gpu

}  // namespace headrace::pq
