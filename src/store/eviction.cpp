#include "store/eviction.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <limits>
#include <numeric>
#include <ranges>
#include <thread>
#include <vector>

#include "headrace/error.hpp"
#include "memory/arena.hpp"
#include "memory/host_memory.hpp"
#include "store/block.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

using Blocks = std::vector<std::shared_ptr<StoredBlock>>;

constexpr auto everything = std::numeric_limits<std::int64_t>::max();

enum class Among : std::uint8_t { all, all_but_pages, counted, stale };

bool may_give_way(Holding const& holding, Among among) {
  if (holding.is_lost_to_fork()) return false;
  if (among != Among::stale) return among == Among::all || holding.keeping() != Keeping::pages;
  // Datasets that are scanned in turn stay where they are.
  return ledger().clock - holding.last_use > 2 * ledger().contents;
}

/// Idle blocks of about this size together. Of a holding the newest go first.
Blocks choose(Device device, std::int64_t bytes, Among among) {
  Blocks chosen;
  std::scoped_lock const lock{ledger().mutex};
  std::vector<Holding*> holdings;
  std::ranges::copy_if(ledger().holdings, std::back_inserter(holdings),
                       [&](auto const* holding) { return may_give_way(*holding, among); });
  std::ranges::sort(holdings, {}, [](auto const* holding) {
    return std::pair{holding->keeping(), holding->last_use};
  });
  for (auto* const holding : holdings) {
    for (auto const& [age, block] : holding->blocks[device.ordinal()] | std::views::reverse) {
      if (bytes <= 0) return chosen;
      if (!block->is_idle() || (among >= Among::counted && !block->is_counted())) continue;
      // The room comes first, or a failure could free the block under the lock.
      auto& owner = chosen.emplace_back();
      owner = block->weak_from_this().lock();
      if (!owner) {
        chosen.pop_back();
        continue;
      }
      bytes -= block->size();
    }
  }
  return chosen;
}

/// False if nothing was idle. One block that cannot be written does not stop the others.
bool move_down(Device device, std::int64_t bytes, Among among, Ceilings const& ceilings) {
  auto const blocks = choose(device, bytes, among);
  std::exception_ptr failure;
  std::size_t failures = 0;
  for (auto const& block : blocks) {
    try {
      block->move_down(device, ceilings);
    } catch (SpillError const&) {
      failure = std::current_exception();
      ++failures;
    }
  }
  if (failure && failures == blocks.size()) std::rethrow_exception(failure);
  return !blocks.empty();
}

/// A block that is used while it moves stays, so one round may not be enough, nor any number.
template <class Excess>
void move_excess(Device device, Among among, Ceilings const& ceilings, Excess const& excess) {
  constexpr int most_rounds = 16;
  for (int round = 0; round < most_rounds; ++round) {
    auto const bytes = excess();
    if (bytes <= 0 || !move_down(device, bytes, among, ceilings)) return;
  }
}

}  // namespace

std::int64_t store::free_bytes(Device device) {
  cuda::DeviceScope const scope{device};
  return device.is_cuda() ? cuda::free_bytes() : available_host_bytes();
}

std::int64_t store::idle_bytes(Device device) {
  std::int64_t bytes = 0;
  for (auto const& block : choose(device, everything, Among::all_but_pages)) bytes += block->size();
  return bytes;
}

void store::shrink(Device device, std::int64_t ceiling, Ceilings const& ceilings) {
  move_excess(device, Among::counted, ceilings,
              [&] { return ledger().in_memory(device) - ceiling; });
}

void store::make_room(Device device, std::int64_t bytes, Ceilings const& ceilings) {
  move_excess(device, Among::all, ceilings, [&] {
    if (device.is_cuda() && free_bytes(device) < bytes) Arena::trim_all(device);
    return bytes - free_bytes(device);
  });
  if (device.is_cuda() && free_bytes(device) < bytes) Arena::trim_all(device);
}

void store::displace_stale(Device device, std::int64_t bytes, std::int64_t ceiling,
                           Ceilings const& ceilings) {
  if (bytes > ceiling) return;
  move_excess(device, Among::stale, ceilings,
              [&] { return ledger().in_memory(device) + bytes - ceiling; });
}

bool store::relieve(Device device, std::int64_t bytes) {
  // What is free may be in pieces, or not to be had.
  auto const lacking = std::max(bytes - free_bytes(device), bytes / 8 + 1);
  if (move_down(device, lacking, Among::all, {})) return true;
  // A move waits for nothing, so this wait ends.
  if (ledger().moves_under_way == 0) return false;
  while (ledger().moves_under_way > 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return true;
}

store::MoveUnderWay::MoveUnderWay() { ++ledger().moves_under_way; }

store::MoveUnderWay::~MoveUnderWay() { --ledger().moves_under_way; }

Tiers stored() {
  auto const& memory = ledger().memory;
  return {.gpu = std::accumulate(memory.begin() + 1, memory.end(), std::int64_t{0}),
          .host = memory.front(),
          .disk = ledger().disk};
}

void make_room(std::optional<std::int64_t> bytes, Options const& options) {
  store::make_room(options.device, bytes.value_or(everything), Ceilings::of(options));
}

}  // namespace headrace
