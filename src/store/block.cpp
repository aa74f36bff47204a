#include "store/block.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/bits.hpp"
#include "core/cleanup.hpp"
#include "headrace/error.hpp"
#include "io/transfer.hpp"
#include "store/eviction.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

constexpr auto any_uses = std::numeric_limits<std::int64_t>::max();

/// With a count of its own, which tells whether the memory is lent.
std::shared_ptr<void> counted_apart(std::shared_ptr<void> const& memory) {
  return {std::make_shared<std::shared_ptr<void>>(memory), memory.get()};
}

void copy_whole(Place const& from, Place const& to, std::int64_t size, ThreadPool& pool) {
  Delivery const all{.offset = 0, .to = {.memory = to.memory, .size = size}};
  deliver(from, {&all, 1}, to.device, to.pinned, pool);
}

Place copy_down(Place const& from, std::int64_t size, Ceilings const& ceilings, ThreadPool& pool) {
  Place lower;
  if (from.device.is_cuda()) lower = admit({}, size, ceilings.on({}), from.device, pool);
  lower.spilled = from.spilled;
  if (lower.memory) {
    copy_whole(from, lower, size, pool);
  } else if (!lower.spilled) {
    auto spilled = std::make_shared<Spilled>(size, ceilings);
    write_out(from, size, *spilled, pool);
    lower.spilled = std::move(spilled);
  }
  return lower;
}

/// Neighbouring ranges are copied as one, and keep their alignment.
std::vector<Buffer> fetch(Place const& from, std::span<ByteRange const> ranges, Device device,
                          StoreAccess const& access) {
  constexpr std::int64_t alignment = 256;
  constexpr std::int64_t widest_gap = 16 << 10;
  std::vector<std::size_t> order(ranges.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return ranges[i].offset; });

  std::vector<ByteRange> spans;
  std::vector<std::int64_t> places(ranges.size());
  std::int64_t before = 0;
  for (auto const i : order) {
    auto const [offset, size] = ranges[i];
    if (spans.empty() || offset > spans.back().offset + spans.back().size + widest_gap) {
      if (!spans.empty()) before += round_up(spans.back().size, alignment);
      spans.push_back({.offset = offset / alignment * alignment});
    }
    spans.back().size = std::max(spans.back().size, offset + size - spans.back().offset);
    places[i] = before + offset - spans.back().offset;
  }

  auto const bytes = before + spans.back().size;
  auto const copy =
      device.is_cuda() ? access.allocator->scratch(bytes) : access.allocator->host_scratch(bytes);
  std::vector<Delivery> deliveries;
  before = 0;
  for (auto const [offset, size] : spans) {
    deliveries.push_back({.offset = offset, .to = copy.slice(before, size)});
    before += round_up(size, alignment);
  }
  deliver(from, deliveries, device, false, *access.pool);

  std::vector<Buffer> buffers;
  buffers.reserve(ranges.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    buffers.push_back(copy.slice(places[i], ranges[i].size));
  }
  return buffers;
}

}  // namespace

std::shared_ptr<StoredBlock> StoredBlock::write(std::shared_ptr<Holding> holding, Device home,
                                                std::int64_t size, StoreAccess const& access,
                                                std::function<void(Buffer const&)> const& fill) {
  auto const ceilings = holding->ceilings().within(access.ceilings);
  auto place = admit(home, size, ceilings.on(home), {}, *access.pool);
  if (place.memory) {
    fill({.memory = place.memory, .size = size});
  } else {
    auto const staged =
        home.is_cuda() ? access.allocator->scratch(size) : access.allocator->host_scratch(size);
    fill(staged);
    place = copy_down({.memory = staged.memory, .device = home, .spilled = nullptr}, size, ceilings,
                      *access.pool);
  }
  return std::make_shared<StoredBlock>(std::move(holding), home, size, std::move(place))->enlist();
}

std::shared_ptr<StoredBlock> StoredBlock::adopt(std::shared_ptr<Holding> holding,
                                                Buffer const& buffer) {
  auto const home = holding->device();
  return std::make_shared<StoredBlock>(
             std::move(holding), home, buffer.size,
             Place{.memory = counted_apart(buffer.memory), .device = home, .spilled = nullptr})
      ->enlist();
}

StoredBlock::StoredBlock(std::shared_ptr<Holding> holding, Device home, std::int64_t size,
                         Place place)
    : holding_{std::move(holding)}, home_{home}, size_{size}, place_{std::move(place)} {}

std::shared_ptr<StoredBlock> StoredBlock::enlist() {
  auto self = shared_from_this();
  std::scoped_lock const lock{ledger().mutex};
  age_ = ++ledger().blocks_made;
  if (holding_->keeping() == Keeping::dataset) {
    ledger().contents += size_;
    ledger().clock += size_;
  }
  holding_->last_use = ledger().clock;
  if (place_.memory) holding_->blocks[place_.device.ordinal()].emplace(age_, this);
  return self;
}

StoredBlock::~StoredBlock() {
  // Its addresses may be something else's by now.
  if (holding_->is_lost_to_fork()) std::ignore = new (std::nothrow) Place{place_};
  std::scoped_lock const lock{ledger().mutex};
  if (place_.memory) holding_->blocks[place_.device.ordinal()].erase(age_);
  if (holding_->keeping() == Keeping::dataset) ledger().contents -= size_;
}

bool StoredBlock::is_counted() const {
  return holding_->keeping() == Keeping::dataset || place_.device != home_;
}

Place StoredBlock::use(std::int64_t bytes) {
  if (holding_->is_lost_to_fork()) {
    throw UsageError{"what is kept for a GPU cannot be used in a forked process"};
  }
  std::scoped_lock const lock{ledger().mutex};
  ++uses_;
  if (holding_->keeping() == Keeping::dataset) ledger().clock += bytes;
  holding_->last_use = ++ledger().clock;
  return place_;
}

bool StoredBlock::relocate(Place const& from, Place to, std::int64_t most_uses) {
  std::scoped_lock const lock{ledger().mutex};
  if (place_.memory != from.memory || place_.spilled != from.spilled || uses_ > most_uses) {
    return false;
  }
  if (to.memory) holding_->blocks[to.device.ordinal()].emplace(age_, this);
  if (from.memory) holding_->blocks[from.device.ordinal()].erase(age_);
  // The caller's `from` frees the old memory, after the lock.
  place_ = std::move(to);
  bytes_fetched_ = 0;
  return true;
}

std::vector<Buffer> StoredBlock::read(std::span<ByteRange const> ranges, Device device,
                                      StoreAccess const& access) {
  std::int64_t bytes = 0;
  for (auto const range : ranges) bytes += range.size;
  bool is_much_read = false;
  {
    std::scoped_lock const lock{ledger().mutex};
    if (!place_.memory || place_.device != home_) bytes_fetched_ += bytes;
    is_much_read = bytes_fetched_ > size_ / 2;
    if (is_much_read) bytes_fetched_ = 0;
  }
  if (is_much_read) ignoring_failure([&] { move_up(device, access); });

  auto const place = use(bytes);
  if (!place.memory || place.device != device) return fetch(place, ranges, device, access);
  Buffer const whole{.memory = place.memory, .size = size_};
  std::vector<Buffer> buffers;
  buffers.reserve(ranges.size());
  for (auto const range : ranges) buffers.push_back(whole.slice(range.offset, range.size));
  return buffers;
}

void StoredBlock::move_up(Device reader, StoreAccess const& access) {
  auto const from = use(0);
  auto const ceilings = holding_->ceilings().within(access.ceilings);
  // A call on another device has no budget on this GPU.
  for (auto const device : {reader == home_ ? home_ : Device{}, Device{}}) {
    if (from.memory && (from.device == device || from.device.is_cuda())) return;
    auto const ceiling = ceilings.on(device);
    if (ceiling == 0 && !device.is_cuda()) return;
    store::displace_stale(device, footprint(device, size_), ceiling, access.ceilings);
    auto higher = admit(device, size_, ceiling, home_, *access.pool);
    if (!higher.memory) continue;
    copy_whole(from, higher, size_, *access.pool);
    higher.spilled = from.spilled;
    relocate(from, higher, any_uses);
    return;
  }
}

Buffer StoredBlock::copy_to_host() {
  auto const from = use(size_);
  cuda::DeviceScope const scope{home_};
  // Another library may have queued writes to memory that it was lent.
  if (home_.is_cuda()) cuda::synchronize_device();
  auto copy = Allocator{Device{}}.result(size_);
  ThreadPool pool{download_threads(), home_};
  copy_whole(from, {.memory = copy.memory, .device = {}, .spilled = nullptr}, size_, pool);
  return copy;
}

std::shared_ptr<void> StoredBlock::lend() {
  while (true) {
    auto const from = use(size_);
    if (holding_->keeping() == Keeping::pages || (from.memory && from.device == home_)) {
      return from.memory;
    }
    cuda::DeviceScope const scope{home_};
    Place const home{.memory = counted_apart(Allocator{home_}.result(size_ + load_padding).memory),
                     .device = home_,
                     .spilled = nullptr};
    ThreadPool pool{download_threads(), home_};
    copy_whole(from, home, size_, pool);
    if (relocate(from, home, any_uses)) return home.memory;
  }
}

void StoredBlock::move_down(Device device, Ceilings const& ceilings) {
  // Declared first, so that the move counts until its old memory is free.
  store::MoveUnderWay const under_way;
  Place from;
  std::int64_t uses = 0;
  {
    std::scoped_lock const lock{ledger().mutex};
    if (!is_idle() || place_.device != device) return;
    from = place_;
    uses = uses_;
  }
  Place lower;
  cuda::DeviceScope const scope{device};
  if (holding_->keeping() != Keeping::pages) {
    // A borrower may have let go with its kernels still queued.
    if (device.is_cuda() && holding_->keeping() == Keeping::result) cuda::synchronize_device();
    ThreadPool pool{download_threads(), device};
    lower = copy_down(from, size_, holding_->ceilings().within(ceilings), pool);
  }
  relocate(from, lower, uses);
}

}  // namespace headrace
