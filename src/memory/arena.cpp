#include "memory/arena.hpp"

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <set>

#include "core/cleanup.hpp"
#include "core/team.hpp"
#include "headrace/error.hpp"
#include "memory/cuda_memory.hpp"
#include "memory/host_memory.hpp"

namespace headrace {
namespace {

constexpr std::int64_t alignment = 256;

struct Arenas {
  std::mutex mutex;
  std::set<Arena*> all;
};

Arenas& arenas() {
  static auto* const only = new Arenas;
  return *only;
}

}  // namespace

// compute-sanitizer sees an overrun only at the end of an allocation of the driver's.
Arena::Arena(Device device, bool is_limited)
    : device_{device},
      growth_divisor_{is_limited ? 64 : 8},
      exact_{std::getenv("HEADRACE_EXACT_ALLOCATIONS") != nullptr} {
  // Those of the host trim themselves, and a fork must not find the list locked.
  if (!device_.is_cuda()) return;
  std::scoped_lock const lock{arenas().mutex};
  arenas().all.insert(this);
}

Arena::~Arena() {
  if (!device_.is_cuda()) return;
  std::scoped_lock const lock{arenas().mutex};
  arenas().all.erase(this);
}

std::int64_t Arena::trim_all(Device device) {
  std::scoped_lock const lock{arenas().mutex};
  std::int64_t bytes = 0;
  for (auto* const arena : arenas().all) {
    if (arena->device_ != device) continue;
    std::scoped_lock const its_lock{arena->mutex_};
    bytes += arena->trim();
  }
  return bytes;
}

std::shared_ptr<void> Arena::take(std::int64_t bytes) const {
  return device_.is_cuda() ? cuda::allocate(device_, bytes) : allocate_pages(bytes);
}

std::int64_t Arena::trim() {
  auto const before = bytes_;
  std::erase_if(slabs_, [this](Slab const& slab) {
    auto const range = free_.find(static_cast<std::uint8_t*>(slab.memory.get()));
    if (range == free_.end() || range->second + alignment < slab.size) return false;
    free_.erase(range);
    bytes_ -= slab.size;
    return true;
  });
  return before - bytes_;
}

std::shared_ptr<void> Arena::allocate(std::int64_t bytes) {
  if (exact_) return take(bytes);
  bytes = round_up(bytes, alignment);
  std::unique_lock lock{mutex_};
  auto range = std::ranges::find_if(free_, [&](auto const& free) { return free.second >= bytes; });
  if (range == free_.end()) {
    // On a GPU this would wait for all its work.
    if (!device_.is_cuda()) trim();
    try {
      range = grow(std::max(bytes, std::min(bytes_ / growth_divisor_, 256 * cuda::page_bytes)));
    } catch (OutOfMemoryError const&) {
      range = grow(bytes);
    }
  }
  auto const [start, size] = *range;
  free_.erase(range);
  if (size > bytes) free_.emplace(start + bytes, size - bytes);
  used_ += bytes;
  lock.unlock();
  return {start, [arena = shared_from_this(), bytes](std::uint8_t* freed) {
            arena->release(freed, bytes);
          }};
}

void Arena::reserve(std::int64_t bytes) {
  std::scoped_lock const lock{mutex_};
  // In several, so that some can go back once the pages in them are dropped.
  constexpr std::int64_t largest_slab = 1024 * cuda::page_bytes - alignment;
  while (!exact_ && bytes > bytes_ - used_) grow(std::min(bytes - (bytes_ - used_), largest_slab));
}

std::int64_t Arena::bytes() const {
  std::scoped_lock const lock{mutex_};
  return bytes_;
}

std::int64_t Arena::peak_bytes() const {
  std::scoped_lock const lock{mutex_};
  return peak_bytes_;
}

Arena::FreeRanges::iterator Arena::grow(std::int64_t bytes) {
  // The end stays unused, so that ranges of neighbouring slabs never join.
  auto const size = round_up(bytes + alignment, cuda::page_bytes);
  auto const& slab = slabs_.emplace_back(take(size), size).memory;
  bytes_ += size;
  peak_bytes_ = std::max(peak_bytes_, bytes_);
  return free_.emplace(static_cast<std::uint8_t*>(slab.get()), size - alignment).first;
}

void Arena::release(std::uint8_t* start, std::int64_t bytes) noexcept {
  ignoring_failure([&] {
    if (device_.is_cuda() && std::uncaught_exceptions() > 0) cuda::synchronize_device();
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
