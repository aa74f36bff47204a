#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "headrace/device.hpp"

namespace headrace {

/// Working memory for one call, carved from a few large allocations that go back to the driver
/// or the system with the arena. CUDA's own pool takes locks that stall every thread that is
/// copying, and the host's heap keeps several times what is in use.
class Arena : public std::enable_shared_from_this<Arena> {
 public:
  /// Under a limit it grows in short steps.
  Arena(Device device, bool is_limited);
  Arena(Arena const&) = delete;
  Arena& operator=(Arena const&) = delete;
  ~Arena();

  /// Gives the unused allocations of all calls on a GPU back now, and returns their size.
  static std::int64_t trim_all(Device device);

  /// The memory is free for reuse when the last owner lets go, so the GPU must be done with it by
  /// then. If that happens because of an exception, the GPU is waited for.
  std::shared_ptr<void> allocate(std::int64_t bytes);

  /// Makes the arena at least this much larger than what is in use.
  void reserve(std::int64_t bytes);

  /// What has been taken.
  [[nodiscard]] std::int64_t bytes() const;
  [[nodiscard]] std::int64_t peak_bytes() const;

 private:
  struct Slab {
    std::shared_ptr<void> memory;
    std::int64_t size = 0;
  };
  using FreeRanges = std::map<std::uint8_t*, std::int64_t>;

  [[nodiscard]] std::shared_ptr<void> take(std::int64_t bytes) const;
  /// With the mutex held.
  std::int64_t trim();
  FreeRanges::iterator grow(std::int64_t bytes);
  void release(std::uint8_t* start, std::int64_t bytes) noexcept;

  Device device_;
  std::int64_t growth_divisor_;
  bool exact_;
  mutable std::mutex mutex_;
  std::vector<Slab> slabs_;
  FreeRanges free_;
  std::int64_t bytes_ = 0;
  std::int64_t peak_bytes_ = 0;
  std::int64_t used_ = 0;
};

}  // namespace headrace
