#include "chat/best_fit.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <utility>

#include "table/permutation.hpp"

namespace headrace::chat {
namespace {

/// Unlike std::shuffle, the same with every standard library.
template <class T>
void shuffle(std::vector<T>& items, std::uint64_t key) {
  for (auto count = items.size(); count > 1; --count) {
    std::swap(items[count - 1], items[mix(key, count) % count]);
  }
}

}  // namespace

std::vector<Bin> best_fit(std::span<std::int64_t const> lengths, std::int64_t capacity,
                          std::uint64_t seed) {
  std::vector<std::int64_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  shuffle(order, mix(seed, 0));
  std::ranges::stable_sort(order, std::greater{}, [&](std::int64_t item) { return lengths[item]; });

  std::vector<Bin> bins;
  std::set<std::pair<std::int64_t, std::size_t>> by_room;
  for (auto const item : order) {
    auto number = bins.size();
    if (auto const best = by_room.lower_bound({lengths[item], 0}); best != by_room.end()) {
      number = by_room.extract(best).value().second;
    } else {
      bins.push_back({.items = {}, .room = capacity});
    }
    auto& bin = bins[number];
    bin.items.push_back(item);
    bin.room -= lengths[item];
    if (bin.room > 0) by_room.emplace(bin.room, number);
  }
  for (std::size_t i = 0; i < bins.size(); ++i) shuffle(bins[i].items, mix(mix(seed, 1), i));
  shuffle(bins, mix(seed, 2));
  return bins;
}

}  // namespace headrace::chat
