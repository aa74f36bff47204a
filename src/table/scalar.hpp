#pragma once

// Conversions of one value that every source must make alike.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/bits.hpp"

namespace headrace {

/// Takes a time from its source's unit to the result's. Only floating results are divided.
struct TimeScale {
  std::int64_t multiplier = 1;
  std::int64_t divisor = 1;
};

HEADRACE_HD float widen_float16(std::uint32_t half) {
  auto const sign = (half & 0x8000U) << 16;
  auto const magnitude = half & 0x7FFFU;
  if (magnitude >= 0x7C00U) return same_bits<float>(sign | 0x7F800000U | (magnitude << 13));
  // The product moves the exponent from one bias to the other, subnormal numbers included.
  return same_bits<float>(sign | (magnitude << 13)) * 0x1p112F;
}

/// Whole and fraction apart, so that one instant gives one result from any unit.
template <class Out>
HEADRACE_HD Out to_seconds(std::int64_t whole, std::int64_t ticks, std::int64_t per_second) {
  whole += ticks / per_second;
  ticks %= per_second;
  if (ticks < 0) {
    --whole;
    ticks += per_second;
  }
  return static_cast<Out>(static_cast<double>(whole) +
                          static_cast<double>(ticks) / static_cast<double>(per_second));
}

template <class Out>
HEADRACE_HD Out scale_time(std::int64_t ticks, TimeScale scale, bool& overflow) {
  if constexpr (std::is_floating_point_v<Out>) {
    return to_seconds<Out>(0, ticks * scale.multiplier, scale.divisor);
  } else {
    if (scale.multiplier == 1) return ticks;
    auto const limit = std::numeric_limits<std::int64_t>::max() / scale.multiplier;
    bool const fits = ticks <= limit && ticks >= -limit;
    overflow = overflow || !fits;
    return fits ? ticks * scale.multiplier : 0;
  }
}

}  // namespace headrace
