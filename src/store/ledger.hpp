#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "headrace/device.hpp"

namespace headrace {

class Holding;
class SpillFile;

/// The bytes in one tier.
class Account {
 public:
  /// They count until the result is let go. Null if they would pass the ceiling.
  std::shared_ptr<void> charge(std::int64_t bytes, std::int64_t ceiling);

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::atomic<std::int64_t> bytes_ = 0;
};

/// What the process's Store has. The mutex is held only to look something up or write it down:
/// never during a copy, an allocation on a GPU, or while a block is freed.
struct Ledger {
  static constexpr int most_gpus = 256;

  Account& in_memory(Device device) { return memory.at(device.ordinal() + 1); }

  std::array<Account, most_gpus + 1> memory;
  Account disk;
  std::atomic<int> moves_under_way = 0;
  /// Counts forks, on both sides, since they share the spill files that were open.
  std::atomic<int> generation = 0;

  std::mutex mutex;
  std::set<Holding*> holdings;
  std::map<std::string, std::weak_ptr<SpillFile>> spill_files;  ///< The newest in each folder.
  std::int64_t contents = 0;                                    ///< The size of all datasets.
  std::int64_t clock = 0;  ///< The bytes that have been written and read.
  std::int64_t blocks_made = 0;
};

Ledger& ledger();

}  // namespace headrace
