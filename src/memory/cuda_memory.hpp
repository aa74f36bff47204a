#pragma once

#include <cstdint>
#include <memory>

#include "core/cuda.hpp"

namespace headrace::cuda {

/// Page-locked host memory, which is never freed.
std::uint8_t* allocate_pinned(std::int64_t bytes);

/// From the device's pool, allocated and freed in the order of `stream`.
std::shared_ptr<void> allocate_pooled(Device device, std::int64_t bytes, Stream stream);

/// Gives the pool's idle memory back to the driver, but for a little that keeps small calls fast.
void trim_pool(Device device);

/// A virtual-memory allocation of its own, which another process could map. Freeing it waits for
/// the whole device, because a consumer may let go while its kernels are still queued.
std::shared_ptr<void> allocate_shareable(Device device, std::int64_t bytes);

}  // namespace headrace::cuda
