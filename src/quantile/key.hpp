#pragma once

// Floats as unsigned keys of the same order. A bucket is the keys that agree above `shift` bits.

#include <cstdint>

#include "core/bits.hpp"

namespace headrace::quantile {

/// Never 0 for a number. Both zeros have one key.
HEADRACE_HD std::uint32_t key_of(float value) {
  auto const bits = same_bits<std::uint32_t>(value + 0.0F);
  return bits ^ ((0U - (bits >> 31)) | 0x80000000U);
}

inline float value_of(std::uint32_t key) {
  return same_bits<float>(key >> 31 != 0 ? key ^ 0x80000000U : ~key);
}

/// From here on a bucket spans 1/2048 of a power of two, or more.
inline constexpr std::uint32_t wide_shift = 12;

/// A summary has the first shift of this series at which its buckets are few enough. That depends
/// on the set of values alone, which is why summaries merge exactly. Early steps are long, because
/// continuous data passes them all and each costs a rehash.
HEADRACE_HD std::uint32_t next_shift(std::uint32_t shift) {
  return shift + (shift < wide_shift ? 3 : 1);
}

/// One step of the series joins at most this many buckets into one.
inline constexpr int most_joined = 8;

struct KeyRange {
  std::uint32_t low = 0;
  std::uint32_t high = 0;
};

}  // namespace headrace::quantile
