#include "quantile/cuts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "quantile/sketch.hpp"

namespace headrace::quantile {
namespace {

/// It must depend on nothing that differs between devices or runs, since it shapes the result.
std::uint32_t bucket_limit(std::uint64_t rows, std::uint64_t columns, std::uint64_t max_bin) {
  constexpr std::uint64_t wanted_per_bin = 64;
  constexpr std::uint64_t all_columns = 1 << 22;
  auto const bins = std::bit_ceil(max_bin);
  // With `most_joined` buckets a bin, each further pass is sure to divide the coarse ones.
  auto const limit =
      std::clamp(std::bit_floor(all_columns / columns), most_joined * bins, wanted_per_bin * bins);
  return std::min(limit, std::bit_ceil(std::max<std::uint64_t>(rows, 16)));
}

/// Scales by the greatest power of two with which no sum can overflow.
Weights as_integers(Tensor const& weights) {
  auto const host = weights.to_host();
  auto const rows = static_cast<std::uint64_t>(host.shape[0]);
  std::span const values{static_cast<float const*>(host.data.get()), rows};
  int exponent = 0;
  if (rows > 0) std::frexp(std::ranges::max(values), &exponent);
  return {.values = static_cast<float const*>(weights.data.get()),
          .scale = std::ldexp(1.0, 62 - static_cast<int>(std::bit_width(rows)) - exponent)};
}

/// Puts `finer` in place of the buckets that it divides.
void refine(std::vector<Bucket>& buckets, std::span<KeyRange const> divided,
            std::vector<Bucket> const& finer) {
  std::erase_if(buckets, [&](Bucket const& bucket) {
    return std::ranges::binary_search(divided, bucket.keys.low, {}, &KeyRange::low);
  });
  auto const added = buckets.insert(buckets.end(), finer.begin(), finer.end());
  std::ranges::inplace_merge(buckets, added, {}, [](Bucket const& b) { return b.keys.low; });
}

}  // namespace

std::vector<std::vector<float>> compute_cuts(MatrixBatches& batches,
                                             std::optional<Tensor> const& weights, int max_bin,
                                             Run& run) {
  Run::Timer const timer{run, "cut points"};
  auto const limit = bucket_limit(batches.rows(), batches.columns(), max_bin);
  auto const integer_weights = weights ? as_integers(*weights) : Weights{};
  std::vector<std::vector<Bucket>> buckets(batches.columns());
  std::vector<std::vector<float>> cuts(batches.columns());
  std::vector<KeyRanges> ranges(batches.columns());
  std::vector<int> open(batches.columns());
  std::iota(open.begin(), open.end(), 0);

  for (char const* task = "Finding cut points"; !open.empty(); task = "Refining cut points") {
    Sketch sketch{ranges, limit, integer_weights, run};
    batches.begin_pass(task, Order::by_column, open);
    while (auto const batch = batches.next()) sketch.add(*batch);
    auto summaries = sketch.finish();
    run.pool().parallel_for(std::ssize(open), [&](std::int64_t i) {
      auto& own = buckets[open[i]];
      refine(own, ranges[i], std::exchange(summaries[i].buckets, {}));
      ranges[i] = coarse_buckets(own, max_bin);
      if (ranges[i].empty())
        cuts[std::exchange(open[i], -1)] = choose_cuts(std::exchange(own, {}), max_bin);
    });
    std::erase(open, -1);
    std::erase_if(ranges, [](KeyRanges const& own) { return own.empty(); });
  }
  return cuts;
}

std::int64_t bytes_for_cuts(std::int64_t rows, std::int64_t columns, int max_bin, Run& run) {
  return Sketch::bytes_for(columns, bucket_limit(rows, columns, max_bin), run);
}

}  // namespace headrace::quantile
