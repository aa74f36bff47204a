#pragma once

// Logic that runs on both devices is written once, for a team whose members stride over the
// work: one CPU thread, a warp or a thread block. CPU tests and sanitizers thus cover kernels.

#include <atomic>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define HEADRACE_HD __host__ __device__ __forceinline__
#define HEADRACE_HD_CALLED __host__ __device__ __noinline__ inline
#else
#define HEADRACE_HD inline
#define HEADRACE_HD_CALLED inline
#endif

/// Gives a GPU thread several loads in flight. Host compilers choose for themselves.
#define HEADRACE_PRAGMA(words) _Pragma(#words)
#ifdef __CUDA_ARCH__
#define HEADRACE_UNROLL(count) HEADRACE_PRAGMA(unroll count)
#else
#define HEADRACE_UNROLL(count)
#endif

namespace headrace {

struct Solo {
  HEADRACE_HD static constexpr int rank() { return 0; }
  HEADRACE_HD static constexpr int size() { return 1; }
  HEADRACE_HD static void sync() {}
  HEADRACE_HD static bool all(bool holds) { return holds; }
  HEADRACE_HD static std::uint32_t from_first(std::uint32_t value) { return value; }
  HEADRACE_HD static std::uint64_t from_last(std::uint64_t value) { return value; }
  HEADRACE_HD static std::uint64_t running_sum(std::uint64_t value) { return value; }
};

#ifdef __CUDACC__
/// How many threads a multiprocessor holds at once.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int resident_threads = 2048;
#elif __CUDA_ARCH__ == 750
inline constexpr int resident_threads = 1024;
#else
inline constexpr int resident_threads = 1536;
#endif

struct Warp {
  __device__ static int rank() { return static_cast<int>(threadIdx.x % 32); }
  HEADRACE_HD static constexpr int size() { return 32; }
  __device__ static void sync() { __syncwarp(); }
  __device__ static bool all(bool holds) { return __all_sync(~0U, holds) != 0; }
  __device__ static std::uint32_t from_first(std::uint32_t value) {
    return __shfl_sync(~0U, value, 0);
  }
  __device__ static std::uint64_t from_last(std::uint64_t value) {
    return __shfl_sync(~0U, value, size() - 1);
  }
  /// Of this member's value and those of all before it.
  __device__ static std::uint64_t running_sum(std::uint64_t value) {
    for (int distance = 1; distance < size(); distance *= 2) {
      auto const before = __shfl_up_sync(~0U, value, distance);
      if (rank() >= distance) value += before;
    }
    return value;
  }
};

template <int Threads>
struct Block {
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  HEADRACE_HD static constexpr int size() { return Threads; }
  __device__ static void sync() { __syncthreads(); }
};
#endif

template <class T>
HEADRACE_HD constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
HEADRACE_HD constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// std::min and std::max take references, which device code cannot bind to host constants.
template <class T>
HEADRACE_HD constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
HEADRACE_HD constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

HEADRACE_HD void atomic_or(std::uint32_t& target, std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  atomicOr(&target, bits);
#else
  std::atomic_ref{target}.fetch_or(bits, std::memory_order_relaxed);
#endif
}

HEADRACE_HD void atomic_add(std::uint64_t& target, std::uint64_t amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&target), amount);
#else
  std::atomic_ref{target}.fetch_add(amount, std::memory_order_relaxed);
#endif
}

HEADRACE_HD void atomic_min(std::uint64_t& target, std::uint64_t value) {
#ifdef __CUDA_ARCH__
  atomicMin(reinterpret_cast<unsigned long long*>(&target), value);
#else
  std::atomic_ref const shared{target};
  auto seen = shared.load(std::memory_order_relaxed);
  while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
#endif
}

}  // namespace headrace
