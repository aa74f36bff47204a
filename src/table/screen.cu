#include "table/screen.hpp"

namespace headrace {
namespace {

constexpr int threads = 256;
constexpr int values_per_thread = 16;

__global__ void find_rejected_kernel(float const* values, std::int64_t count, Accepted accepted,
                                     std::uint64_t* first) {
  auto const base = std::int64_t{blockIdx.x} * threads * values_per_thread + threadIdx.x;
  std::int64_t rejected = -1;
#pragma unroll
  for (int step = values_per_thread - 1; step >= 0; --step) {
    auto const i = base + step * threads;
    if (!accepted.includes(i < count ? values[i] : 0.0F)) rejected = i;
  }
  if (rejected >= 0) atomic_min(*first, rejected);
}

__global__ void tally_kernel(float const* values, std::int64_t rows, std::int64_t columns,
                             Tally* tally) {
  __shared__ std::uint64_t in_block;
  __shared__ std::uint32_t fullest_row;
  if (threadIdx.x == 0) in_block = fullest_row = 0;
  __syncthreads();
  std::uint32_t present = 0;
  bool infinite = false;
  if (auto const row = std::int64_t{blockIdx.x} * threads + threadIdx.x; row < rows) {
#pragma unroll 8
    for (std::int64_t column = 0; column < columns; ++column) {
      auto const value = values[column * rows + row];
      present += value == value ? 1 : 0;
      infinite |= !Accepted{}.includes(value);
    }
  }
  auto const of_warp = Warp::running_sum(present);
  if (Warp::rank() == Warp::size() - 1) atomic_add(in_block, of_warp);
  atomicMax(&fullest_row, present);
  if (infinite) atomic_or(tally->infinite, 1);
  __syncthreads();
  if (threadIdx.x != 0) return;
  atomic_add(tally->present, in_block);
  atomicMax(&tally->fullest_row, fullest_row);
}

}  // namespace

void launch_tally(float const* values, std::int64_t rows, std::int64_t columns, Tally* tally,
                  cuda::Stream stream) {
  tally_kernel<<<ceil_div<std::int64_t>(rows, threads), threads, 0, stream>>>(values, rows, columns,
                                                                              tally);
  cuda::check(cudaGetLastError(), "start counting values");
}

void launch_find_rejected(float const* values, std::int64_t count, Accepted accepted,
                          std::uint64_t* first, cuda::Stream stream) {
  if (count == 0) return;
  auto const blocks = ceil_div<std::int64_t>(count, threads * values_per_thread);
  find_rejected_kernel<<<blocks, threads, 0, stream>>>(values, count, accepted, first);
  cuda::check(cudaGetLastError(), "start checking values");
}

}  // namespace headrace
