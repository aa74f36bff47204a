#pragma once

#include <cstdint>
#include <memory>
#include <shared_mutex>
#include <span>

#include "memory/buffer.hpp"

namespace headrace {

/// Host memory for a result whose size is not known. Once it is large, it grows with no copy.
class GrowingBuffer {
 public:
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::uint8_t* data() const { return memory_.get(); }

  /// Returns the new bytes, which are not cleared. Earlier pointers are no longer good.
  std::uint8_t* extend(std::int64_t bytes);

  /// Fills bytes that it has been extended by. Any thread may, also while it is extended further.
  void write(std::int64_t at, std::span<std::uint8_t const> bytes);

  /// Hands the memory over, to be counted by the allocator.
  Buffer finish(Allocator& allocator) &&;

 private:
  struct Release {
    std::int64_t mapped;  ///< 0 on the heap.
    void operator()(std::uint8_t* memory) const;
  };

  void reserve(std::int64_t bytes);

  std::unique_ptr<std::uint8_t, Release> memory_{nullptr, Release{0}};
  std::unique_ptr<std::shared_mutex> moving_ = std::make_unique<std::shared_mutex>();
  std::int64_t size_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace headrace
