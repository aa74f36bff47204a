#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace headrace::chat {

struct Bin {
  std::vector<std::int64_t> items;
  std::int64_t room = 0;
};

/// Longest first, each item goes to the bin that it leaves the least room in. The seed decides
/// among equals, and the order of the bins and of the items in each.
std::vector<Bin> best_fit(std::span<std::int64_t const> lengths, std::int64_t capacity,
                          std::uint64_t seed);

}  // namespace headrace::chat
