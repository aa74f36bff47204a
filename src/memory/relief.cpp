#include "memory/relief.hpp"

#include <atomic>

#include "core/cleanup.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"
#include "memory/arena.hpp"
#include "memory/host_memory.hpp"

namespace headrace {
namespace {

std::atomic<Relief> offered = nullptr;

bool free_some(Device device, std::int64_t bytes) {
  if (device.is_cuda() && Arena::trim_all(device) > 0) return true;
  auto const relief = offered.load();
  return relief != nullptr && relief(device, bytes);
}

}  // namespace

void set_relief(Relief relief) { offered = relief; }

std::shared_ptr<void> allocate_with_relief(Device device, std::int64_t bytes,
                                           std::function<std::shared_ptr<void>()> const& allocate) {
  // The system lends what it does not have, and ends the process once that is used.
  constexpr std::int64_t worth_asking = 32 << 20;
  if (!device.is_cuda() && bytes >= worth_asking && available_host_bytes() < bytes) {
    ignoring_failure([&] { free_some(device, bytes); });
  }
  // Other threads may take what is freed, again and again.
  constexpr int most_attempts = 1000;
  for (int attempt = 1;; ++attempt) {
    try {
      return allocate();
    } catch (OutOfMemoryError const& shortage) {
      try {
        if (attempt < most_attempts && free_some(device, bytes)) continue;
      } catch (SpillError const& failure) {
        throw OutOfMemoryError{text(shortage.what(), ". Nothing can be moved: ", failure.what())};
      }
      throw;
    }
  }
}

}  // namespace headrace
