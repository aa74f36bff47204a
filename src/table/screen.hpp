#pragma once

#include <cstdint>
#include <limits>

#include "core/team.hpp"
#include "core/thread_pool.hpp"
#include "memory/buffer.hpp"

namespace headrace {

/// The float32 values that a use accepts. Infinity never is one.
struct Accepted {
  bool missing = true;
  bool negative = true;

  [[nodiscard]] HEADRACE_HD bool includes(float value) const {
    constexpr float largest = std::numeric_limits<float>::max();
    float const least = negative ? -largest : 0.0F;
    // Without short circuits, so that loops vectorise. NaN fails every comparison.
    int const outside = static_cast<int>(value < least) | static_cast<int>(value > largest);
    return (outside | static_cast<int>(!missing && value != value)) == 0;
  }
};

/// The index of the first value that is not accepted, or -1. The values are on the queue's device.
std::int64_t find_rejected(float const* values, std::int64_t count, Accepted accepted,
                           Queue const& queue, Allocator& allocator, ThreadPool& pool);

/// The values of a matrix that are not missing.
struct Tally {
  std::uint64_t present = 0;
  std::uint32_t fullest_row = 0;
  std::uint32_t infinite = 0;  ///< Not 0 if any is.
  /// On the CPU: the columns that have under a fifth of their values, and those values.
  std::uint64_t thin_columns = 0;
  std::uint64_t thin_values = 0;
};

/// Of a matrix in column order on the queue's device.
Tally tally_values(float const* values, std::int64_t rows, std::int64_t columns, Queue const& queue,
                   Allocator& allocator, ThreadPool& pool);

void launch_tally(float const* values, std::int64_t rows, std::int64_t columns, Tally* tally,
                  cuda::Stream stream);
void launch_find_rejected(float const* values, std::int64_t count, Accepted accepted,
                          std::uint64_t* first, cuda::Stream stream);

}  // namespace headrace
