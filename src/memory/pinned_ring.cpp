#include "memory/pinned_ring.hpp"

#include <algorithm>
#include <cstring>

#include "core/team.hpp"

namespace headrace {

PinnedRing::Slot& PinnedRing::next_free_slot() {
  auto& slot = slots_[turn_++ % slots_.size()];
  cuda::synchronize(slot.copied);
  return slot;
}

void PinnedRing::upload_async(void* to, std::int64_t bytes, Fill const& fill) {
  if (bytes == 0) return;
  // Equal pieces: after a short last one, the other slot would not be free yet.
  constexpr std::int64_t alignment = 4096;
  auto const piece = round_up(ceil_div(bytes, ceil_div(bytes, slot_bytes)), alignment);
  for (std::int64_t offset = 0; offset < bytes; offset += piece) {
    auto const size = std::min(piece, bytes - offset);
    auto const& slot = next_free_slot();
    fill(offset, {slot.bytes, static_cast<std::size_t>(size)});
    cuda::copy_async(static_cast<std::uint8_t*>(to) + offset, slot.bytes, size, stream_);
    cuda::record(slot.copied, stream_);
  }
}

void PinnedRing::upload_async(void* to, void const* from, std::int64_t bytes) {
  upload_async(to, bytes, [from](std::int64_t offset, std::span<std::uint8_t> slot) {
    std::memcpy(slot.data(), static_cast<std::uint8_t const*>(from) + offset, slot.size());
  });
}

void PinnedRing::download(void const* from, std::int64_t bytes, Fill const& take) {
  for (std::int64_t offset = 0; offset < bytes; offset += slot_bytes) {
    auto const size = std::min(slot_bytes, bytes - offset);
    auto const& slot = next_free_slot();
    cuda::copy_async(slot.bytes, static_cast<std::uint8_t const*>(from) + offset, size, stream_);
    cuda::record(slot.copied, stream_);
    cuda::synchronize(slot.copied);
    take(offset, {slot.bytes, static_cast<std::size_t>(size)});
  }
}

void PinnedRing::download(void* to, void const* from, std::int64_t bytes) {
  download(from, bytes, [to](std::int64_t offset, std::span<std::uint8_t> slot) {
    std::memcpy(static_cast<std::uint8_t*>(to) + offset, slot.data(), slot.size());
  });
}

}  // namespace headrace
