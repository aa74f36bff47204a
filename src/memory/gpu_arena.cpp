#include "memory/gpu_arena.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "core/cleanup.hpp"
#include "core/team.hpp"
#include "memory/cuda_memory.hpp"

namespace headrace {
namespace {

constexpr std::int64_t alignment = 256;
constexpr std::int64_t driver_page = 2 << 20;

}  // namespace

// compute-sanitizer sees an overrun only at the end of an allocation of the driver's.
GpuArena::GpuArena(Device device)
    : device_{device}, exact_{std::getenv("HEADRACE_EXACT_ALLOCATIONS") != nullptr} {}

std::shared_ptr<void> GpuArena::allocate(std::int64_t bytes) {
  if (exact_) return cuda::allocate(device_, bytes);
  bytes = round_up(bytes, alignment);
  std::unique_lock lock{mutex_};
  auto range = std::ranges::find_if(free_, [&](auto const& free) { return free.second >= bytes; });
  if (range == free_.end()) range = grow(std::max(bytes, std::min(bytes_ / 8, 256 * driver_page)));
  auto const [start, size] = *range;
  free_.erase(range);
  if (size > bytes) free_.emplace(start + bytes, size - bytes);
  used_ += bytes;
  lock.unlock();
  return {start, [arena = shared_from_this(), bytes](std::uint8_t* freed) {
            arena->release(freed, bytes);
          }};
}

void GpuArena::reserve(std::int64_t bytes) {
  std::scoped_lock const lock{mutex_};
  if (!exact_ && bytes > bytes_ - used_) grow(bytes - (bytes_ - used_));
}

std::int64_t GpuArena::bytes() const {
  std::scoped_lock const lock{mutex_};
  return bytes_;
}

GpuArena::FreeRanges::iterator GpuArena::grow(std::int64_t bytes) {
  // The end stays unused, so that ranges of neighbouring slabs never join.
  auto const size = round_up(bytes + alignment, driver_page);
  auto const& slab = slabs_.emplace_back(cuda::allocate(device_, size));
  bytes_ += size;
  return free_.emplace(static_cast<std::uint8_t*>(slab.get()), size - alignment).first;
}

void GpuArena::release(std::uint8_t* start, std::int64_t bytes) noexcept {
  ignoring_failure([&] {
    if (std::uncaught_exceptions() > 0) cuda::synchronize_device();
    std::scoped_lock const lock{mutex_};
    used_ -= bytes;
    auto const range = free_.emplace(start, bytes).first;
    auto const join_with_next = [this](FreeRanges::iterator first) {
      auto const second = std::next(first);
      if (second == free_.end() || first->first + first->second != second->first) return;
      first->second += second->second;
      free_.erase(second);
    };
    join_with_next(range);
    if (range != free_.begin()) join_with_next(std::prev(range));
  });
}

}  // namespace headrace
