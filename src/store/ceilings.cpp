#include "store/ceilings.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "memory/host_memory.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

using Limit = std::optional<std::int64_t>;

Limit lower(Limit a, Limit b) { return a && b ? std::min(a, b) : std::max(a, b); }

/// What the Store has and what is free. Asking takes longer than storing a small block, and the
/// sum does not change when the Store grows.
std::int64_t host_memory_for_store() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point good_until;
  thread_local std::int64_t bytes = 0;
  if (auto const now = Clock::now(); now > good_until) {
    bytes = ledger().in_memory({}).bytes() + available_host_bytes();
    good_until = now + std::chrono::milliseconds{20};
  }
  return bytes;
}

}  // namespace

Ceilings Ceilings::of(Options const& options) {
  constexpr std::int64_t most_for_work = std::int64_t{2} << 30;
  Ceilings ceilings{.host = {}, .disk = options.disk_limit, .folder = options.spill_dir};
  if (auto const limit = options.host_limit) {
    ceilings.host = *limit - std::min(*limit - *limit / 4, most_for_work);
  }
  return ceilings;
}

Ceilings Ceilings::within(Ceilings const& other) const {
  return {.gpu = std::min(gpu, other.gpu),
          .host = lower(host, other.host),
          .disk = lower(disk, other.disk),
          .folder = folder.empty() ? other.folder : folder};
}

std::int64_t Ceilings::on(Device device) const {
  if (device.is_cuda()) return gpu;
  auto const all = host_memory_for_store();
  return host ? std::min(*host, all - all / 10) : all / 2;
}

std::string Ceilings::spill_folder() const {
  if (!folder.empty()) return folder;
  char const* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

}  // namespace headrace
