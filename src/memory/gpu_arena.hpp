#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/device.hpp"

namespace headrace {

/// Working memory for one call, carved from a few large allocations that go back to the driver
/// with the arena. CUDA's own pool takes locks that stall every thread that is copying.
class GpuArena : public std::enable_shared_from_this<GpuArena> {
 public:
  explicit GpuArena(Device device);

  /// The memory is free for reuse when the last owner lets go, so the GPU must be done with it by
  /// then. If that happens because of an exception, the GPU is waited for.
  std::shared_ptr<void> allocate(std::int64_t bytes);

  /// Makes the arena at least this much larger than what is in use.
  void reserve(std::int64_t bytes);

  /// What has been taken from the driver.
  [[nodiscard]] std::int64_t bytes() const;

 private:
  using FreeRanges = std::map<std::uint8_t*, std::int64_t>;

  FreeRanges::iterator grow(std::int64_t bytes);
  void release(std::uint8_t* start, std::int64_t bytes) noexcept;

  Device device_;
  bool exact_;
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<void>> slabs_;
  FreeRanges free_;
  std::int64_t bytes_ = 0;
  std::int64_t used_ = 0;
};

}  // namespace headrace
