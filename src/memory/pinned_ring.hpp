#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "core/cuda.hpp"
#include "memory/cuda_memory.hpp"

namespace headrace {

/// One thread's way across PCIe: it fills a pinned slot while the other is being copied.
/// Get one with `borrow<PinnedRing>(device)`.
class PinnedRing {
 public:
  /// Smaller slots spend their time in the driver, and larger ones fall out of the cache.
  static constexpr std::int64_t slot_bytes = 2 << 20;

  /// Writes or takes the bytes that start at `offset`.
  using Fill = std::function<void(std::int64_t offset, std::span<std::uint8_t> slot)>;

  void upload_async(void* to, std::int64_t bytes, Fill const& fill);
  /// `from` may be reused on return.
  void upload_async(void* to, void const* from, std::int64_t bytes);
  void download(void const* from, std::int64_t bytes, Fill const& take);
  void download(void* to, void const* from, std::int64_t bytes);

  /// Done when all uploads so far are. Later uploads may move it on.
  [[nodiscard]] cuda::Event mark() const { return slots_[(turn_ - 1) % slots_.size()].copied; }

 private:
  struct Slot {
    std::uint8_t* bytes = cuda::allocate_pinned(slot_bytes);
    cuda::Event copied = cuda::create_event();
  };

  Slot& next_free_slot();

  cuda::Stream stream_ = cuda::create_stream();
  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
};

}  // namespace headrace
