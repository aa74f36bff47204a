#include "store/place.hpp"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/bits.hpp"
#include "core/cleanup.hpp"
#include "core/recycler.hpp"
#include "headrace/error.hpp"
#include "io/transfer.hpp"
#include "memory/cuda_memory.hpp"
#include "memory/host_memory.hpp"
#include "memory/pinned_ring.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

constexpr std::int64_t piece_bytes = 2 * PinnedRing::slot_bytes;
static_assert(piece_bytes % Spilled::segment_bytes == 0);

/// The driver would fault the pages in on one thread, which takes seven times as long as pinning.
void touch(std::uint8_t* memory, std::int64_t bytes, ThreadPool& pool) {
  constexpr std::int64_t page = 4096;
  pool.parallel_for(ceil_div(bytes, piece_bytes), [&](std::int64_t i) {
    for (auto at = i * piece_bytes; at < std::min(bytes, (i + 1) * piece_bytes); at += page) {
      memory[at] = 0;
    }
  });
}

Place allocate_on_host(std::int64_t bytes, Device reader, ThreadPool& pool) {
  constexpr std::int64_t pages_worth = 64 << 10;
  constexpr std::int64_t pinning_worth = 1 << 20;
  Place place;
  place.memory = bytes < pages_worth ? allocate_on_heap(bytes) : allocate_pages(bytes);
  if (!reader.is_cuda() || bytes < pinning_worth) return place;
  touch(static_cast<std::uint8_t*>(place.memory.get()), bytes, pool);
  // Memory that cannot be pinned goes through the ring.
  ignoring_failure([&] {
    cuda::DeviceScope const scope{reader};
    place.memory = cuda::pin(place.memory, bytes);
    place.pinned = true;
  });
  return place;
}

/// Calls `copy(offset, to)` for short pieces, on all threads.
template <class Copy>
void in_pieces(std::span<Delivery const> deliveries, ThreadPool& pool, Copy const& copy) {
  std::vector<std::pair<std::int64_t, std::span<std::uint8_t>>> pieces;
  std::int64_t all = 0;
  for (auto const& [offset, to] : deliveries) {
    for (std::int64_t at = 0; at < to.size; at += piece_bytes) {
      pieces.emplace_back(offset + at,
                          std::span(to.data() + at, std::min(piece_bytes, to.size - at)));
    }
    all += to.size;
  }
  auto const shares = std::min(std::ssize(pieces), ceil_div(all, piece_bytes));
  pool.parallel_for(shares, [&](std::int64_t share) {
    for (auto i = share; i < std::ssize(pieces); i += shares) {
      copy(pieces[i].first, pieces[i].second);
    }
  });
}

void read_back(Spilled const& from, std::span<Delivery const> deliveries, Device to,
               ThreadPool& pool) {
  in_pieces(deliveries, pool, [&](std::int64_t offset, std::span<std::uint8_t> piece) {
    if (!to.is_cuda()) return from.read(offset, piece);
    cuda::DeviceScope const scope{to};
    auto const ring = borrow<PinnedRing>(to);
    ring->upload_async(piece.data(), std::ssize(piece),
                       [&](std::int64_t at, auto slot) { from.read(offset + at, slot); });
    cuda::synchronize(ring->mark());
  });
}

}  // namespace

std::int64_t footprint(Device device, std::int64_t bytes) {
  bytes += load_padding;
  return device.is_cuda() && bytes > cuda::page_bytes / 2 ? round_up(bytes, cuda::page_bytes)
                                                          : bytes;
}

Place admit(Device device, std::int64_t bytes, std::int64_t ceiling, Device reader,
            ThreadPool& pool) {
  auto charge = ledger().in_memory(device).charge(footprint(device, bytes), ceiling);
  if (!charge) return {};
  Place place;
  try {
    cuda::DeviceScope const scope{device};
    if (device.is_cuda()) {
      place.memory = cuda::allocate(device, bytes + load_padding);
    } else {
      place = allocate_on_host(bytes + load_padding, reader, pool);
    }
  } catch (OutOfMemoryError const&) {
    return {};
  }
  place.device = device;
  place.memory = {std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(
                      std::move(charge), place.memory),
                  place.memory.get()};
  return place;
}

void deliver(Place const& from, std::span<Delivery const> deliveries, Device to, bool to_pinned,
             ThreadPool& pool) {
  if (!from.memory) return read_back(*from.spilled, deliveries, to, pool);
  auto const* const base = static_cast<std::uint8_t const*>(from.memory.get());
  if (!from.device.is_cuda() && !to.is_cuda()) {
    return in_pieces(deliveries, pool, [base](std::int64_t offset, auto piece) {
      std::memcpy(piece.data(), base + offset, piece.size());
    });
  }
  std::vector<Transfer> transfers;
  for (auto const& delivery : deliveries) {
    transfers.push_back(
        {.to = delivery.to.data(), .from = base + delivery.offset, .bytes = delivery.to.size});
  }
  if (!from.device.is_cuda() && !from.pinned) return upload(transfers, to, pool);
  if (!to.is_cuda() && !to_pinned) return download(transfers, from.device, pool);

  auto const gpu = to.is_cuda() ? to : from.device;
  cuda::DeviceScope const scope{gpu};
  Queue const queue{gpu};
  for (auto const& transfer : transfers) {
    queue.copy_async(transfer.to, transfer.from, transfer.bytes);
  }
  queue.synchronize();
}

void write_out(Place const& from, std::int64_t bytes, Spilled& to, ThreadPool& pool) {
  pool.parallel_for(ceil_div(bytes, piece_bytes), [&](std::int64_t i) {
    auto const offset = i * piece_bytes;
    std::span const piece(static_cast<std::uint8_t const*>(from.memory.get()) + offset,
                          std::min(piece_bytes, bytes - offset));
    if (!from.device.is_cuda()) return to.write(offset, piece);
    cuda::DeviceScope const scope{from.device};
    borrow<PinnedRing>(from.device)
        ->download(piece.data(), std::ssize(piece),
                   [&](std::int64_t at, auto slot) { to.write(offset + at, slot); });
  });
}

}  // namespace headrace
