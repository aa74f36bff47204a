#include "memory/buffer.hpp"

#include <arrow/buffer.h>
#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/bits.hpp"
#include "core/cleanup.hpp"
#include "core/status.hpp"
#include "core/text.hpp"
#include "memory/cuda_memory.hpp"

namespace headrace {
namespace {

/// The least that the driver allocates.
constexpr std::int64_t gpu_page = 2 << 20;

std::shared_ptr<void> allocate_on_heap(std::int64_t bytes) {
  std::shared_ptr<arrow::Buffer> const buffer = unwrap(arrow::AllocateBuffer(bytes));
  return {buffer, buffer->mutable_data()};
}

/// First touches of 4 KiB pages would cost more than decoding into them.
std::shared_ptr<void> allocate_huge_pages(std::int64_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw OutOfMemoryError{text("out of host memory: ", in_megabytes(bytes),
                                " more are needed; load fewer columns or files")};
  }
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, [bytes](void* freed) { munmap(freed, bytes); }};
}

}  // namespace

Allocator::Allocator(Device device)
    : device_{device}, arena_{device.is_cuda() ? std::make_shared<GpuArena>(device) : nullptr} {}

Buffer Allocator::scratch(std::int64_t bytes) {
  if (!arena_) return host_scratch(bytes);
  return {.memory = arena_->allocate(bytes + load_padding), .size = bytes};
}

Buffer Allocator::host_scratch(std::int64_t bytes) {
  auto memory = allocate_on_heap(bytes + load_padding);
  if (device_.is_cuda()) return {.memory = std::move(memory), .size = bytes};
  return counted(std::move(memory), bytes);
}

void Allocator::reserve(std::int64_t bytes) {
  // The size is an estimate; an allocation that is really needed will say if it fails.
  if (arena_) ignoring_failure([&] { arena_->reserve(bytes); });
}

std::int64_t Allocator::peak_bytes() const { return usage_->peak + (arena_ ? arena_->bytes() : 0); }

Buffer Allocator::result(std::int64_t bytes) {
  constexpr std::int64_t huge_page_worth = 4 << 20;
  // Consumers dislike null pointers, also for empty arrays.
  auto const at_least_one = std::max<std::int64_t>(bytes, 1);
  if (device_.is_cuda()) {
    return at_least_one <= gpu_page / 4
               ? share_of_page(bytes)
               : counted(cuda::allocate_shareable(device_, at_least_one), bytes);
  }
  return counted(
      bytes < huge_page_worth ? allocate_on_heap(at_least_one) : allocate_huge_pages(bytes), bytes);
}

Buffer Allocator::share_of_page(std::int64_t bytes) {
  auto const taken = round_up<std::int64_t>(bytes + 1, 256);
  if (page_.size < taken) page_ = counted(cuda::allocate_shareable(device_, gpu_page), gpu_page);
  auto share = page_.slice(0, bytes);
  page_ = page_.slice(taken, page_.size - taken);
  return share;
}

Buffer Allocator::counted(std::shared_ptr<void> memory, std::int64_t bytes) {
  auto const now = usage_->current += bytes;
  auto peak = usage_->peak.load();
  while (peak < now && !usage_->peak.compare_exchange_weak(peak, now)) {
  }
  void* address = memory.get();
  auto release = [memory = std::move(memory), usage = usage_, bytes](void*) mutable {
    memory.reset();
    usage->current -= bytes;
  };
  return {.memory = {address, std::move(release)}, .size = bytes};
}

std::int64_t checked_bytes(std::int64_t count, std::int64_t bytes_each) {
  constexpr std::int64_t address_space = std::int64_t{1} << 47;
  if (bytes_each != 0 && count > address_space / bytes_each) {
    throw OutOfMemoryError{text(count, " rows of ", bytes_each, " bytes fit in no memory")};
  }
  return count * bytes_each;
}

}  // namespace headrace
