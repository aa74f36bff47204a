#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "core/queue.hpp"
#include "headrace/options.hpp"
#include "memory/arena.hpp"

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

std::shared_ptr<void> allocate_on_heap(std::int64_t bytes);

/// Takes an aligned share from the start of `rest`, which `refill(least)` replaces if it is short.
Buffer carve(Buffer& rest, std::int64_t bytes, std::function<Buffer(std::int64_t)> const& refill);

/// Gives out one call's memory, and remembers the most that was in use on its device. When there
/// is none, what is idle in the Store gives way first.
class Allocator {
 public:
  /// Where there is a limit, the process keeps little more working memory than is counted.
  explicit Allocator(Options const& options);
  explicit Allocator(Device device);

  /// Working memory on the device, followed by `load_padding` spare bytes. Queued work that uses
  /// it must have finished before it is let go.
  Buffer scratch(std::int64_t bytes);
  /// The same on the host, whatever the device.
  Buffer host_scratch(std::int64_t bytes);

  template <class T>
  Buffer scratch_copy(std::span<T const> values, Queue const& queue) {
    auto buffer = scratch(static_cast<std::int64_t>(values.size_bytes()));
    queue.copy_async(buffer.data(), values.data(), buffer.size);
    return buffer;
  }

  /// Gets the GPU ready for this much more scratch, in one step.
  void reserve(std::int64_t bytes);

  /// Memory for a result. It is never recycled, so it can be lent to other libraries.
  /// For a GPU, one thread at a time may ask.
  Buffer result(std::int64_t bytes);

  /// Counts memory on the device for as long as it lives.
  Buffer counted(std::shared_ptr<void> memory, std::int64_t bytes);

  [[nodiscard]] std::int64_t peak_bytes() const;
  /// The working memory on a GPU, used or not, that goes back to the driver with the call.
  [[nodiscard]] std::int64_t arena_bytes() const;

 private:
  struct Usage {
    std::atomic<std::int64_t> current = 0;
    std::atomic<std::int64_t> peak = 0;
  };

  Buffer result_alone(std::int64_t bytes);

  Device device_;
  std::shared_ptr<Arena> arena_;  ///< Null on the CPU.
  std::shared_ptr<Arena> host_arena_;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();  ///< Of all outside the arena.
  Buffer page_;                                               ///< What is left for small results.
};

/// The product, or an OutOfMemoryError if no machine could hold that many bytes.
std::int64_t checked_bytes(std::int64_t count, std::int64_t bytes_each);

}  // namespace headrace
