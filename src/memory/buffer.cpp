#include "memory/buffer.hpp"

#include <arrow/buffer.h>

#include <algorithm>
#include <utility>

#include "core/bits.hpp"
#include "core/cleanup.hpp"
#include "core/status.hpp"
#include "core/text.hpp"
#include "memory/cuda_memory.hpp"
#include "memory/host_memory.hpp"
#include "memory/relief.hpp"

namespace headrace {

std::shared_ptr<void> allocate_on_heap(std::int64_t bytes) {
  std::shared_ptr<arrow::Buffer> const buffer = unwrap(arrow::AllocateBuffer(bytes));
  return {buffer, buffer->mutable_data()};
}

Buffer carve(Buffer& rest, std::int64_t bytes, std::function<Buffer(std::int64_t)> const& refill) {
  auto const taken = round_up<std::int64_t>(bytes + 1, 256);
  if (rest.size < taken) {
    rest = {};
    rest = refill(taken);
  }
  auto share = rest.slice(0, bytes);
  rest = rest.slice(taken, rest.size - taken);
  return share;
}

Allocator::Allocator(Options const& options) : device_{options.device} {
  if (device_.is_cuda())
    arena_ = std::make_shared<Arena>(device_, options.device_limit.has_value());
  if (options.host_limit) host_arena_ = std::make_shared<Arena>(Device{}, true);
}

Allocator::Allocator(Device device)
    : device_{device},
      arena_{device.is_cuda() ? std::make_shared<Arena>(device, false) : nullptr} {}

Buffer Allocator::scratch(std::int64_t bytes) {
  if (!arena_) return host_scratch(bytes);
  auto const allocate = [&] { return arena_->allocate(bytes + load_padding); };
  return {.memory = allocate_with_relief(device_, bytes, allocate), .size = bytes};
}

Buffer Allocator::host_scratch(std::int64_t bytes) {
  auto memory = allocate_with_relief({}, bytes, [&] {
    return host_arena_ ? host_arena_->allocate(bytes + load_padding)
                       : allocate_on_heap(bytes + load_padding);
  });
  if (device_.is_cuda()) return {.memory = std::move(memory), .size = bytes};
  return counted(std::move(memory), bytes);
}

void Allocator::reserve(std::int64_t bytes) {
  // The size is an estimate; an allocation that is really needed will say if it fails.
  if (arena_) ignoring_failure([&] { arena_->reserve(bytes); });
}

std::int64_t Allocator::peak_bytes() const {
  return usage_->peak + (arena_ ? arena_->peak_bytes() : 0);
}

std::int64_t Allocator::arena_bytes() const { return arena_ ? arena_->bytes() : 0; }

Buffer Allocator::result(std::int64_t bytes) {
  if (!device_.is_cuda() || bytes > cuda::page_bytes / 4) return result_alone(bytes);
  return carve(page_, bytes, [this](std::int64_t) { return result_alone(cuda::page_bytes); });
}

Buffer Allocator::result_alone(std::int64_t bytes) {
  constexpr std::int64_t pages_worth = 1 << 20;
  auto const allocate = [&] {
    if (device_.is_cuda()) return cuda::allocate_shareable(device_, bytes);
    // Consumers dislike null pointers, also for empty arrays.
    return bytes < pages_worth ? allocate_on_heap(std::max<std::int64_t>(bytes, 1))
                               : allocate_pages(bytes);
  };
  return counted(allocate_with_relief(device_, bytes, allocate), bytes);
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
