#pragma once

#include <cstdint>
#include <memory>

#include "core/cuda.hpp"
#include "headrace/device.hpp"

namespace headrace {

/// Ordered work on a device. On a GPU it is a stream; on the CPU everything happens at once.
class Queue {
 public:
  /// Borrows a stream, if the device has them.
  explicit Queue(Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] cuda::Stream stream() const { return stream_; }

  /// A source in ordinary host memory may be reused on return.
  void copy_async(void* to, void const* from, std::int64_t bytes) const;
  void fill_async(void* to, std::uint8_t value, std::int64_t bytes) const;
  void synchronize() const;
  /// Waits for the queued work, and copies to the host.
  void read(void* to, void const* from, std::int64_t bytes) const;

 private:
  Device device_;
  cuda::Stream stream_ = nullptr;
  std::shared_ptr<void> loan_;
};

}  // namespace headrace
