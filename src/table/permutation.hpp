#pragma once

#include <bit>
#include <cstdint>

#include "core/team.hpp"

namespace headrace {

/// A new key from a key and a number. The constants are those of SplitMix64.
HEADRACE_HD constexpr std::uint64_t mix(std::uint64_t key, std::uint64_t number) {
  auto bits = key + (number + 1) * 0x9E3779B97F4A7C15U;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31);
}

/// A random order of 0..size whose places are computed one by one, alike on every device:
/// a Feistel network, applied again until its result is in range.
class Permutation {
 public:
  /// Leaves all in place.
  Permutation() = default;

  Permutation(std::int64_t size, std::uint64_t key)
      : size_{static_cast<std::uint64_t>(size)},
        key_{key},
        // Few bits would give few of the possible orders.
        bits_{greater(static_cast<int>(std::bit_width(size_ - 1)), 8)} {}

  HEADRACE_HD std::int64_t operator()(std::int64_t place) const { return walk<false>(place); }

  /// The inverse.
  [[nodiscard]] std::int64_t place_of(std::int64_t number) const { return walk<true>(number); }

 private:
  template <bool Backwards>
  [[nodiscard]] HEADRACE_HD std::int64_t walk(std::int64_t start) const {
    if (size_ == 0) return start;
    constexpr std::uint64_t rounds = 6;
    auto const low_bits = bits_ / 2;
    auto const low_mask = (std::uint64_t{1} << low_bits) - 1;
    auto const high_mask = (std::uint64_t{1} << (bits_ - low_bits)) - 1;
    auto value = static_cast<std::uint64_t>(start);
    do {
      auto low = value & low_mask;
      auto high = value >> low_bits;
      HEADRACE_UNROLL(6)
      for (std::uint64_t step = 0; step < rounds; ++step) {
        if (auto const round = Backwards ? rounds - 1 - step : step; round % 2 == 0) {
          high ^= mix(key_, low << 3 | round) & high_mask;
        } else {
          low ^= mix(key_, high << 3 | round) & low_mask;
        }
      }
      value = high << low_bits | low;
    } while (value >= size_);
    return static_cast<std::int64_t>(value);
  }

  std::uint64_t size_ = 0;
  std::uint64_t key_ = 0;
  int bits_ = 0;
};

}  // namespace headrace
