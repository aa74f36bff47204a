#include "io/transfer.hpp"

#include <algorithm>
#include <vector>

#include "core/recycler.hpp"
#include "memory/pinned_ring.hpp"

namespace headrace {
namespace {

template <class Copy>
void in_pieces(std::span<Transfer const> transfers, Device device, ThreadPool& pool, Copy copy) {
  constexpr std::int64_t piece_bytes = 4 * PinnedRing::slot_bytes;
  std::vector<Transfer> pieces;
  for (auto const& whole : transfers) {
    for (std::int64_t offset = 0; offset < whole.bytes; offset += piece_bytes) {
      pieces.push_back({.to = static_cast<std::uint8_t*>(whole.to) + offset,
                        .from = static_cast<std::uint8_t const*>(whole.from) + offset,
                        .bytes = std::min(piece_bytes, whole.bytes - offset)});
    }
  }
  pool.parallel_for(std::ssize(pieces), [&](std::int64_t i) {
    cuda::DeviceScope const scope{device};
    copy(*borrow<PinnedRing>(device), pieces[i]);
  });
}

}  // namespace

void upload(std::span<Transfer const> transfers, Device device, ThreadPool& pool) {
  in_pieces(transfers, device, pool, [](PinnedRing& ring, Transfer const& piece) {
    ring.upload_async(piece.to, piece.from, piece.bytes);
    cuda::synchronize(ring.mark());
  });
}

void download(std::span<Transfer const> transfers, Device device, ThreadPool& pool) {
  in_pieces(transfers, device, pool, [](PinnedRing& ring, Transfer const& piece) {
    ring.download(piece.to, piece.from, piece.bytes);
  });
}

}  // namespace headrace
