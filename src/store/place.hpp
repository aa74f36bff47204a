#pragma once

// Where a block's bytes are, and the copies between any two such places.

#include <cstdint>
#include <memory>
#include <span>

#include "core/thread_pool.hpp"
#include "memory/buffer.hpp"
#include "store/spill_file.hpp"

namespace headrace {

struct Place {
  std::shared_ptr<void> memory;  ///< Null if the bytes are on disk alone, or were dropped.
  Device device;
  bool pinned = false;
  std::shared_ptr<Spilled const> spilled;
};

/// Counted memory that goes straight back to the system. It is null if the tier would pass the
/// ceiling, or has none. Host memory is pinned if `reader` is a GPU.
Place admit(Device device, std::int64_t bytes, std::int64_t ceiling, Device reader,
            ThreadPool& pool);

/// What `admit` counts for so many bytes.
std::int64_t footprint(Device device, std::int64_t bytes);

/// Bytes from an offset in a place.
struct Delivery {
  std::int64_t offset = 0;
  Buffer to;
};

/// Has finished on return.
void deliver(Place const& from, std::span<Delivery const> deliveries, Device to, bool to_pinned,
             ThreadPool& pool);

void write_out(Place const& from, std::int64_t bytes, Spilled& to, ThreadPool& pool);

}  // namespace headrace
