#include "faults.hpp"

#include <arrow/buffer.h>
#include <arrow/result.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "table/permutation.hpp"

namespace headrace {
namespace {

std::atomic<int> allocation_rate = 0;
std::atomic<int> write_rate = 0;
std::atomic<int> write_error = 0;
std::atomic<std::uint64_t> draws = 0;
std::atomic<int> count = 0;

bool strikes(int rate) {
  // Relaxed, or it would order the threads and hide their races.
  if (rate == 0 || mix(0, draws.fetch_add(1, std::memory_order_relaxed)) % rate != 0) return false;
  count.fetch_add(1, std::memory_order_relaxed);
  return true;
}

}  // namespace

Faults::Faults(Rates rates, std::uint64_t seed) {
  draws = seed << 32;
  count = 0;
  write_error = rates.write_error;
  allocation_rate = rates.allocations;
  write_rate = rates.writes;
}

Faults::~Faults() { allocation_rate = write_rate = 0; }

int Faults::injected() { return count; }

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): the linker's names.
using Allocated = arrow::Result<std::unique_ptr<arrow::Buffer>>;

Allocated real_allocate(std::int64_t bytes, arrow::MemoryPool* pool) asm(
    "__real__ZN5arrow14AllocateBufferElPNS_10MemoryPoolE");
Allocated faulty_allocate(std::int64_t bytes, arrow::MemoryPool* pool) asm(
    "__wrap__ZN5arrow14AllocateBufferElPNS_10MemoryPoolE");

Allocated faulty_allocate(std::int64_t bytes, arrow::MemoryPool* pool) {
  if (strikes(allocation_rate)) return arrow::Status::OutOfMemory("injected");
  return real_allocate(bytes, pool);
}

extern "C" {

decltype(pwrite) __real_pwrite;
decltype(mmap) __real_mmap;

ssize_t __wrap_pwrite(int descriptor, void const* bytes, std::size_t size, off_t at) {
  if (!strikes(write_rate)) return __real_pwrite(descriptor, bytes, size, at);
  // A disk that fills takes some of the bytes first.
  if (size > 1 && at % 2 == 0) return __real_pwrite(descriptor, bytes, (size / 2) | 1, at);
  errno = write_error;
  return -1;
}

void* __wrap_mmap(void* where, std::size_t size, int access, int flags, int descriptor, off_t at) {
  if (where != nullptr || flags != (MAP_PRIVATE | MAP_ANONYMOUS) || !strikes(allocation_rate)) {
    return __real_mmap(where, size, access, flags, descriptor, at);
  }
  errno = ENOMEM;
  return MAP_FAILED;
}

#ifdef HEADRACE_TEST_CUDA
int __real_cudaMalloc(void** memory, std::size_t size);

int __wrap_cudaMalloc(void** memory, std::size_t size) {
  constexpr std::size_t more_than_any_gpu = std::size_t{1} << 50;
  return __real_cudaMalloc(memory, strikes(allocation_rate) ? more_than_any_gpu : size);
}
#endif
}
// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

}  // namespace headrace
