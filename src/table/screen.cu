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

}  // namespace

void launch_find_rejected(float const* values, std::int64_t count, Accepted accepted,
                          std::uint64_t* first, cuda::Stream stream) {
  if (count == 0) return;
  auto const blocks = ceil_div<std::int64_t>(count, threads * values_per_thread);
  find_rejected_kernel<<<blocks, threads, 0, stream>>>(values, count, accepted, first);
  cuda::check(cudaGetLastError(), "start checking values");
}

}  // namespace headrace
