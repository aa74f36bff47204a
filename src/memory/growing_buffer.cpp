#include "memory/growing_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>

#include "core/team.hpp"
#include "memory/host_memory.hpp"
#include "memory/relief.hpp"

namespace headrace {
namespace {

constexpr std::int64_t huge_page = 2 << 20;
constexpr std::align_val_t alignment{64};

}  // namespace

void GrowingBuffer::Release::operator()(std::uint8_t* memory) const {
  if (mapped == 0) return ::operator delete(memory, alignment);
  munmap(memory, mapped);
}

std::uint8_t* GrowingBuffer::extend(std::int64_t bytes) {
  if (!memory_ || size_ + bytes > capacity_) {
    auto const wanted = std::max({size_ + bytes, capacity_ + capacity_ / 4, std::int64_t{64}});
    allocate_with_relief({}, wanted - capacity_, [&] {
      reserve(wanted);
      return std::shared_ptr<void>{};
    });
  }
  return data() + std::exchange(size_, size_ + bytes);
}

void GrowingBuffer::write(std::int64_t at, std::span<std::uint8_t const> bytes) {
  std::shared_lock const lock{*moving_};
  std::ranges::copy(bytes, data() + at);
}

void GrowingBuffer::reserve(std::int64_t bytes) {
  std::scoped_lock const lock{*moving_};
  auto const mapped = bytes < huge_page ? 0 : round_up(bytes, huge_page);
  if (memory_.get_deleter().mapped > 0) {
    auto* const moved = remap_pages(data(), capacity_, mapped);
    std::ignore = memory_.release();
    memory_ = {static_cast<std::uint8_t*>(moved), Release{mapped}};
  } else {
    auto* const larger =
        mapped > 0 ? remap_pages(nullptr, 0, mapped) : operator new(bytes, alignment);
    std::copy_n(data(), size_, static_cast<std::uint8_t*>(larger));
    memory_ = {static_cast<std::uint8_t*>(larger), Release{mapped}};
  }
  capacity_ = std::max(bytes, mapped);
}

Buffer GrowingBuffer::finish(Allocator& allocator) && {
  extend(0);
  if (size_ >= huge_page) reserve(size_);
  return allocator.counted(std::move(memory_), size_);
}

}  // namespace headrace
