#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantile/key.hpp"

namespace headrace::quantile {

struct Bucket {
  KeyRange keys;  ///< The least and the greatest that occur.
  std::uint64_t weight = 0;
};

/// The distribution of one column's values.
struct Summary {
  std::uint32_t shift = 0;
  std::vector<Bucket> buckets;
};

/// The summary that all the values together would have given, whatever their split and order.
/// The parts' buckets may be in any order; the result's are sorted.
Summary merge(std::span<Summary const> parts, std::uint32_t limit);

/// The buckets that hide a quantile more than half a bin's rank from either of their ends.
std::vector<KeyRange> coarse_buckets(std::span<Bucket const> buckets, int max_bin);

/// The least value, at most `max_bin - 1` values that start a bin, and the greatest value,
/// without repeats.
std::vector<float> choose_cuts(std::span<Bucket const> buckets, int max_bin);

}  // namespace headrace::quantile
