#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "core/queue.hpp"
#include "headrace/device.hpp"

namespace headrace {

/// Bytes on either device, with shared ownership.
struct Buffer {
  std::shared_ptr<void> memory;
  std::int64_t size = 0;

  template <class T = std::uint8_t>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory.get());
  }

  [[nodiscard]] Buffer slice(std::int64_t offset, std::int64_t bytes) const {
    return {.memory = {memory, data() + offset}, .size = bytes};
  }
};

/// Gives out one call's memory, and remembers the most that was in use on its device.
class Allocator {
 public:
  explicit Allocator(Device device) : device_{device} {}
  Allocator(Allocator const&) = delete;
  Allocator& operator=(Allocator const&) = delete;
  ~Allocator();

  /// Pooled working memory on the queue's device, followed by `load_padding` spare bytes.
  /// It is freed in the queue's order: work on other queues must have finished by then.
  Buffer scratch(std::int64_t bytes, Queue const& queue);
  Buffer host_scratch(std::int64_t bytes) { return scratch(bytes, Queue{Device{}}); }

  template <class T>
  Buffer scratch_copy(std::span<T const> values, Queue const& queue) {
    auto buffer = scratch(static_cast<std::int64_t>(values.size_bytes()), queue);
    queue.copy_async(buffer.data(), values.data(), buffer.size);
    return buffer;
  }

  /// Grows the GPU's pool in one step. Growing it piecemeal would stall every reading thread.
  void reserve(std::int64_t bytes, Queue const& queue) const;

  /// Memory for a result. It is never recycled, so it can be lent to other libraries.
  Buffer result(std::int64_t bytes);

  [[nodiscard]] std::int64_t peak_bytes() const { return usage_->peak; }

 private:
  struct Usage {
    std::atomic<std::int64_t> current = 0;
    std::atomic<std::int64_t> peak = 0;
  };

  Buffer counted(std::shared_ptr<void> memory, std::int64_t bytes);

  Device device_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();
};

/// The product, or an OutOfMemoryError if no machine could hold that many bytes.
std::int64_t checked_bytes(std::int64_t count, std::int64_t bytes_each);

}  // namespace headrace
