#pragma once

#include <cstdint>
#include <memory>

#include "core/cuda.hpp"

namespace headrace::cuda {

/// Page-locked host memory, which is never freed.
std::uint8_t* allocate_pinned(std::int64_t bytes);

/// A plain allocation on the current device.
std::shared_ptr<void> allocate(Device device, std::int64_t bytes);

/// A virtual-memory allocation of its own, which another process could map. Freeing it waits for
/// the whole device, because a consumer may let go while its kernels are still queued.
std::shared_ptr<void> allocate_shareable(Device device, std::int64_t bytes);

}  // namespace headrace::cuda
