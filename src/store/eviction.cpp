#include "store/eviction.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <limits>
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

/// `obtainable` are those that a call may count on beside its own pages.
enum class Among : std::uint8_t { all, obtainable, counted, stale };

bool may_give_way(Holding const& holding, Device device, Among among) {
  if (holding.is_lost_to_fork()) return false;
  if (among == Among::obtainable && !device.is_cuda() && holding.ceilings().disk == 0) return false;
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
                       [&](auto const* holding) { return may_give_way(*holding, device, among); });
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

std::int64_t size_of(Blocks const& blocks) {
  std::int64_t bytes = 0;
  for (auto const& block : blocks) bytes += block->size();
  return bytes;
}

/// On whose behalf blocks move.
struct Mover {
  Ceilings ceilings;
  ProgressCallback on_progress;

  static Mover of(Options const& options) { return {Ceilings::of(options), options.on_progress}; }
};

/// False if nothing was idle. One block that cannot be written does not stop the others.
bool move_down(Device device, std::int64_t bytes, Among among, Mover const& mover) {
  auto const blocks = choose(device, bytes, among);
  std::exception_ptr failure;
  std::size_t failures = 0;
  for (std::int64_t done = 0; auto const& block : blocks) {
    if (mover.on_progress) mover.on_progress("Spilling", done++, std::ssize(blocks));
    try {
      block->move_down(device, mover.ceilings);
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
void move_excess(Device device, Among among, Mover const& mover, Excess const& excess) {
  constexpr int most_rounds = 16;
  for (int round = 0; round < most_rounds; ++round) {
    auto const bytes = excess();
    if (bytes <= 0 || !move_down(device, bytes, among, mover)) return;
  }
}

}  // namespace

std::int64_t store::free_bytes(Device device) {
  cuda::DeviceScope const scope{device};
  return device.is_cuda() ? cuda::free_bytes() : available_host_bytes();
}

std::int64_t store::idle_bytes(Device device) {
  return size_of(choose(device, everything, Among::obtainable));
}

void store::shrink(Device device, std::int64_t ceiling, Options const& options) {
  try {
    move_excess(device, Among::counted, Mover::of(options),
                [&] { return ledger().in_memory(device).bytes() - ceiling; });
  } catch (SpillError const&) {  // NOLINT(bugprone-empty-catch)
  }
}

void store::make_room(Device device, std::int64_t bytes, Options const& options) {
  if (bytes <= 0) return;
  auto const lacking = [&] {
    if (device.is_cuda() && free_bytes(device) < bytes) Arena::trim_all(device);
    return bytes - free_bytes(device);
  };
  move_excess(device, Among::all, Mover::of(options), lacking);
}

void store::displace_stale(Device device, std::int64_t bytes, std::int64_t ceiling,
                           Ceilings const& ceilings) {
  if (bytes > ceiling) return;
  move_excess(device, Among::stale, {ceilings, {}},
              [&] { return ledger().in_memory(device).bytes() + bytes - ceiling; });
}

bool store::relieve(Device device, std::int64_t bytes) {
  auto const lacking = bytes - free_bytes(device);
  bool const is_hopeless = lacking > 0 && lacking > size_of(choose(device, lacking, Among::all));
  // What is free may be in pieces, or not to be had.
  if (!is_hopeless && move_down(device, std::max(lacking, bytes / 8 + 1), Among::all, {}))
    return true;
  // A move waits for nothing, so this wait ends.
  if (ledger().moves_under_way == 0) return false;
  while (ledger().moves_under_way > 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return true;
}

store::MoveUnderWay::MoveUnderWay() { ++ledger().moves_under_way; }

store::MoveUnderWay::~MoveUnderWay() { --ledger().moves_under_way; }

Tiers stored() {
  auto const& memory = ledger().memory;
  Tiers tiers{.host = memory.front().bytes(), .disk = spilled_bytes()};
  for (auto const& account : memory | std::views::drop(1)) tiers.gpu += account.bytes();
  return tiers;
}

void make_room(std::optional<std::int64_t> bytes, Options const& options) {
  store::make_room(options.device, bytes.value_or(everything), options);
}

}  // namespace headrace
