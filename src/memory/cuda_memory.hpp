#pragma once

#include <cstdint>
#include <memory>

#include "core/cuda.hpp"

namespace headrace::cuda {

/// The least that the driver takes from a GPU.
inline constexpr std::int64_t page_bytes = 2 << 20;

/// Page-locked host memory, which is never freed.
std::uint8_t* allocate_pinned(std::int64_t bytes);

/// Locks whole pages for as long as the result lives. A forked child does not get them.
std::shared_ptr<void> pin(std::shared_ptr<void> const& pages, std::int64_t bytes);

/// A plain allocation on the current device.
std::shared_ptr<void> allocate(Device device, std::int64_t bytes);

/// A virtual-memory allocation of its own, which another process could map. Freeing it waits for
/// the whole device, because a consumer may let go while its kernels are still queued.
std::shared_ptr<void> allocate_shareable(Device device, std::int64_t bytes);

}  // namespace headrace::cuda
