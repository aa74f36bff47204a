#include "quantile/summary.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <tuple>

namespace headrace::quantile {
namespace {

/// By radix: with thousands of buckets in each of many columns, comparing takes too long.
void sort_by_key(std::vector<Bucket>& buckets) {
  constexpr int digit_bits = 11;
  std::vector<Bucket> sorted(buckets.size());
  for (int shift = 0; shift < 32; shift += digit_bits) {
    auto const digit = [shift](Bucket const& b) {
      return (b.keys.low >> shift) & low_mask(digit_bits);
    };
    std::array<std::uint32_t, 1 << digit_bits> starts{};
    for (auto const& bucket : buckets) ++starts[digit(bucket)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (auto const& bucket : buckets) sorted[starts[digit(bucket)]++] = bucket;
    buckets.swap(sorted);
  }
}

void join_equal_prefixes(Summary& summary) {
  std::size_t kept = 0;
  for (auto const bucket : summary.buckets) {
    auto* last = kept > 0 ? &summary.buckets[kept - 1] : nullptr;
    if (last != nullptr && (last->keys.low ^ bucket.keys.low) >> summary.shift == 0) {
      last->keys.high = std::max(last->keys.high, bucket.keys.high);
      last->weight += bucket.weight;
    } else {
      summary.buckets[kept++] = bucket;
    }
  }
  summary.buckets.resize(kept);
}

/// Ranks of the boundaries between buckets: boundary i is where bucket i starts.
class Ranks {
 public:
  explicit Ranks(std::span<Bucket const> buckets) : ranks_(buckets.size() + 1) {
    for (std::size_t i = 0; i < buckets.size(); ++i) ranks_[i + 1] = ranks_[i] + buckets[i].weight;
  }

  [[nodiscard]] std::uint64_t at(std::size_t boundary) const { return ranks_[boundary]; }
  [[nodiscard]] std::uint64_t total() const { return ranks_.back(); }

  /// Calls `visit(bucket, to_start, to_end)` for each quantile, with its distances in bins.
  template <class Visit>
  void for_quantiles(int max_bin, Visit const& visit) const {
    if (total() == 0) return;
    auto const bin = static_cast<double>(total()) / max_bin;
    for (int i = 1; i < max_bin; ++i) {
      auto const rank = total() / max_bin * i + total() % max_bin * i / max_bin;
      std::size_t const bucket = std::ranges::upper_bound(ranks_, rank) - ranks_.begin() - 1;
      visit(bucket, static_cast<double>(rank - at(bucket)) / bin,
            static_cast<double>(at(bucket + 1) - rank) / bin);
    }
  }

  /// The boundary strictly between these two that best halves their weight.
  [[nodiscard]] std::size_t middle(std::size_t first, std::size_t last) const {
    if (at(first) == at(last)) return std::midpoint(first, last);
    auto const half = std::midpoint(at(first), at(last));
    std::size_t above = std::ranges::upper_bound(ranks_, half) - ranks_.begin();
    if (half - at(above - 1) < at(above) - half) --above;
    return std::clamp(above, first + 1, last - 1);
  }

 private:
  std::vector<std::uint64_t> ranks_;
};

bool has_one_value(Bucket const& bucket) { return bucket.keys.low == bucket.keys.high; }

/// A frequent value covers many quantiles. The bins that it leaves go to the heaviest others, and
/// so a column with few values gets a bin for each.
void spend_spare_bins(std::vector<std::size_t>& boundaries, Ranks const& ranks, int max_bin) {
  std::priority_queue<std::tuple<std::uint64_t, std::size_t, std::size_t>> divisible;
  auto const offer = [&](std::size_t first, std::size_t last) {
    if (last - first > 1) divisible.emplace(ranks.at(last) - ranks.at(first), last - first, first);
  };
  for (std::size_t i = 1; i < boundaries.size(); ++i) offer(boundaries[i - 1], boundaries[i]);
  while (std::ssize(boundaries) <= max_bin && !divisible.empty()) {
    auto const [weight, length, first] = divisible.top();
    divisible.pop();
    auto const middle = boundaries.emplace_back(ranks.middle(first, first + length));
    offer(first, middle);
    offer(middle, first + length);
  }
  std::ranges::sort(boundaries);
}

}  // namespace

Summary merge(std::span<Summary const> parts, std::uint32_t limit) {
  Summary merged;
  for (auto const& part : parts) {
    merged.shift = std::max(merged.shift, part.shift);
    merged.buckets.insert(merged.buckets.end(), part.buckets.begin(), part.buckets.end());
  }
  sort_by_key(merged.buckets);
  join_equal_prefixes(merged);
  while (merged.buckets.size() > limit) {
    merged.shift = next_shift(merged.shift);
    join_equal_prefixes(merged);
  }
  return merged;
}

std::vector<KeyRange> coarse_buckets(std::span<Bucket const> buckets, int max_bin) {
  // A little under half, for those who count a cut's own rows into its rank.
  constexpr double tolerance = 0.45;
  std::vector<KeyRange> coarse;
  Ranks{buckets}.for_quantiles(max_bin, [&](std::size_t i, double to_start, double to_end) {
    bool const listed = !coarse.empty() && coarse.back().low == buckets[i].keys.low;
    if (!listed && !has_one_value(buckets[i]) && std::min(to_start, to_end) > tolerance) {
      coarse.push_back(buckets[i].keys);
    }
  });
  return coarse;
}

std::vector<float> choose_cuts(std::span<Bucket const> buckets, int max_bin) {
  if (buckets.empty()) return {};
  Ranks const ranks{buckets};
  std::vector<std::size_t> boundaries{0};
  ranks.for_quantiles(max_bin, [&](std::size_t i, double to_start, double to_end) {
    auto const nearest = has_one_value(buckets[i]) || to_start <= to_end ? i : i + 1;
    if (nearest > boundaries.back() && nearest < buckets.size()) boundaries.push_back(nearest);
  });
  boundaries.push_back(buckets.size());
  spend_spare_bins(boundaries, ranks, max_bin);
  boundaries.pop_back();

  std::vector<float> cuts;
  cuts.reserve(boundaries.size() + 1);
  for (auto const boundary : boundaries) cuts.push_back(value_of(buckets[boundary].keys.low));
  auto const greatest = value_of(buckets.back().keys.high);
  if (greatest != cuts.back()) cuts.push_back(greatest);
  return cuts;
}

}  // namespace headrace::quantile
