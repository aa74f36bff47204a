#include "pipeline/budget.hpp"

#include <algorithm>

#include "store/eviction.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

Budget share_host(std::int64_t limit) {
  Budget budget;
  budget.limit = limit;
  budget.fragment = std::clamp(limit / 16, 2 * mebibyte, 512 * mebibyte);
  budget.window = std::min(budget.fragment, 64 * mebibyte);
  budget.batch = std::clamp(limit / 32, mebibyte, 32 * mebibyte);
  return budget;
}

Budget share_gpu(std::int64_t bytes) {
  Budget budget;
  budget.batch = std::min(bytes / 10, 1024 * mebibyte);
  // Beyond 2 GiB a window helps only while large pages decompress, so the Store gets most.
  budget.window =
      std::min(bytes - 2 * budget.batch, std::clamp(bytes / 4, 2048 * mebibyte, 6144 * mebibyte));
  // Two at least must fit, for one to be read while the other is decoded.
  budget.fragment = std::min(budget.window / 2, 1024 * mebibyte);
  return budget;
}

std::int64_t working_bytes(Budget const& budget) { return budget.window + 2 * budget.batch; }

Budget claim_gpu(Options const& options, Demand const& demand) {
  auto const& held = ledger().in_memory(options.device);
  auto const spare =
      std::max(store::free_bytes(options.device) + held.bytes() - demand.outside, 256 * mebibyte);
  auto const whole = std::min(options.device_limit.value_or(spare), spare);
  auto const limit = std::max(whole - demand.inside, whole / 2);
  // An arena has some slack. Without a limit half is left for the trainer, though that is not
  // worth a move.
  auto const total = options.device_limit ? limit - limit / 32 : limit / 2;

  store::shrink(options.device, std::max(limit - working_bytes(share_gpu(total)), limit / 2),
                options);
  auto const kept = std::max<std::int64_t>(held.bytes(), demand.stores ? total / 2 : 0);
  auto budget = share_gpu(std::clamp(limit - kept, total / 2, total));
  budget.limit = whole;
  budget.store.gpu = demand.crowded ? 0 : total - working_bytes(budget);
  // Pages are gone before training starts.
  auto const for_pages = options.device_limit ? total : limit - limit / 8;
  if (!demand.crowded) {
    budget.pages = std::max<std::int64_t>(for_pages - working_bytes(budget) - held.bytes(), 0);
  }
  if (demand.stores) {
    // A piece is there decoded too, and once more on its way to the host.
    budget.window /= 2;
    budget.fragment = std::min(budget.fragment, budget.window / 2);
  }
  return budget;
}

Budget claim_host(Options const& options, Demand const& demand) {
  auto const spare = store::free_bytes({}) + ledger().in_memory({}).bytes() - demand.outside;
  auto budget = share_host(std::min(options.host_limit.value_or(spare), spare));
  if (demand.stores) {
    budget.fragment = std::clamp(budget.limit / 32, 2 * mebibyte, budget.fragment);
    budget.window = std::min(budget.window, budget.fragment);
  }
  return budget;
}

}  // namespace

Budget Budget::claim(Options const& options, Demand const& demand) {
  auto const ceilings = Ceilings::of(options);
  auto budget = options.device.is_cuda() ? claim_gpu(options, demand) : claim_host(options, demand);
  if (ceilings.host) store::shrink({}, *ceilings.host, options);
  budget.store = ceilings.within(budget.store);
  budget.fragment = std::max<std::int64_t>(options.fragment_bytes.value_or(budget.fragment), 1);
  budget.batch = options.batch_bytes.value_or(budget.batch);
  return budget;
}

Budget Budget::of_a_large_host() { return share_host(std::numeric_limits<std::int64_t>::max()); }

}  // namespace headrace
