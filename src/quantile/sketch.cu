#include "core/cuda.hpp"
#include "quantile/bucket_table.hpp"

namespace headrace::quantile {
namespace {

constexpr int threads = 1024;
/// Two where they fit: a column that had to wait for a second wave would double the time.
constexpr int blocks_per_multiprocessor = resident_threads / threads;

__global__ void __launch_bounds__(threads, blocks_per_multiprocessor)
    absorb_kernel(BucketTable* tables, TableInput input, Slot* spares) {
  absorb<Block<threads>>(tables[blockIdx.x], input,
                         spares + std::size_t{blockIdx.x} * input.spare_count());
}

}  // namespace

void launch_absorb(BucketTable* tables, std::int64_t count, TableInput const& input, Slot* spares,
                   cuda::Stream stream) {
  absorb_kernel<<<count, threads, 0, stream>>>(tables, input, spares);
  cuda::check(cudaGetLastError(), "start summarising columns");
}

}  // namespace headrace::quantile
