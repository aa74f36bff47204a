#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "memory/buffer.hpp"

namespace headrace {

/// Memory for a stream of results, carved from slabs that are used again once all their results
/// are gone. The wait for the GPU that this takes falls on the lender's thread, and not on a
/// consumer that lets go. One thread at a time may allocate.
class Lender {
 public:
  Lender(Device device, std::int64_t slab_bytes) : device_{device}, slab_bytes_{slab_bytes} {}

  Buffer allocate(std::int64_t bytes);

 private:
  struct Returned {
    std::mutex mutex;
    std::vector<Buffer> slabs;
  };

  Buffer next_slab(std::int64_t bytes);

  Device device_;
  std::int64_t slab_bytes_;
  std::shared_ptr<Returned> returned_ = std::make_shared<Returned>();
  Buffer rest_;  ///< Of the newest slab.
};

}  // namespace headrace
