#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "headrace/options.hpp"

namespace headrace {

/// The most that the whole Store may hold in each tier.
struct Ceilings {
  std::int64_t gpu = std::numeric_limits<std::int64_t>::max();
  std::optional<std::int64_t> host;  ///< By default half of what is available.
  std::optional<std::int64_t> disk;  ///< By default what the file system has.
  std::string folder;                ///< By default the temporary one.

  /// For the host and the disk. A GPU's depends on the call's other needs.
  static Ceilings of(Options const& options);

  /// The lower of both, and this folder if one is named.
  [[nodiscard]] Ceilings within(Ceilings const& other) const;

  [[nodiscard]] std::int64_t on(Device device) const;
  [[nodiscard]] std::string spill_folder() const;
};

}  // namespace headrace
