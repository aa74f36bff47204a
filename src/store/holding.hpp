#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>

#include "headrace/device.hpp"
#include "store/ceilings.hpp"

namespace headrace {

class StoredBlock;

/// Why something is kept. When memory is short, these give way in order.
enum class Keeping : std::uint8_t {
  pages,    ///< They can be read again, so they are dropped. They are part of a call's own memory.
  dataset,  ///< It never changes, and is read from wherever it is.
  result    ///< Its owner may change it, so it comes home to be used. There it is not counted.
};

/// The blocks of one dataset or result. They never displace each other: under repeated scans,
/// the least recently used is the very one that is wanted next.
class Holding {
 public:
  /// `device` is where the blocks are used. The ceilings hold for all their moves.
  Holding(Keeping keeping, Device device, Ceilings ceilings);
  Holding(Holding const&) = delete;
  Holding& operator=(Holding const&) = delete;
  ~Holding();

  [[nodiscard]] Keeping keeping() const { return keeping_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Ceilings const& ceilings() const { return ceilings_; }
  /// A forked child has neither the GPU nor the pinned memory.
  [[nodiscard]] bool is_lost_to_fork() const;

  // Under the ledger's mutex.

  /// By the ordinal of the device whose memory they are in, and then by age.
  std::map<int, std::map<std::int64_t, StoredBlock*>> blocks;
  std::int64_t last_use = 0;

 private:
  Keeping keeping_;
  Device device_;
  Ceilings ceilings_;
  pid_t process_;
};

}  // namespace headrace
