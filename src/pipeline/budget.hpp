#pragma once

#include <cstdint>
#include <limits>

#include "headrace/options.hpp"
#include "store/ceilings.hpp"

namespace headrace {

/// What a call needs on its device beside pages and batches.
struct Demand {
  std::int64_t outside = 0;  ///< Apart from the limit: a result, or another library's memory.
  std::int64_t inside = 0;   ///< Counted in the limit.
  bool stores = false;       ///< Whether it decodes pieces to put them in the Store.
  bool crowded = false;      ///< Whether another library will take all that it leaves on a GPU.
};

/// How a call's memory on its device is shared out, in bytes.
struct Budget {
  std::int64_t limit = 0;     ///< The one that is set, or else all that there is.
  std::int64_t window = 0;    ///< For fragments on their way. One is let in whatever its size.
  std::int64_t fragment = 0;  ///< A row group that needs more is split.
  std::int64_t batch = 0;     ///< Of each of two: one is decoded while the other is used.
  std::int64_t pages = 0;     ///< Kept between passes. The page cache keeps the CPU's.
  Ceilings store;
  std::int64_t fragment_rows = std::numeric_limits<std::int64_t>::max();
  bool by_parts = false;  ///< Fragments should end where the source's parts do.

  /// Moves down what the Store holds beyond its share.
  static Budget claim(Options const& options, Demand const& demand);
  /// The same on any machine.
  static Budget of_a_large_host();
};

}  // namespace headrace
