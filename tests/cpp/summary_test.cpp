#include "quantile/summary.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>
#include <tuple>
#include <vector>

#include "pipeline/run.hpp"
#include "quantile/sketch.hpp"

namespace headrace::quantile {
namespace {

constexpr std::uint32_t limit = 256;

Summary summarise(std::span<float const> values) {
  Options options;
  options.threads = 3;
  headrace::Run run{options};
  Sketch sketch{std::vector<KeyRanges>(1), limit, {}, run};
  sketch.add({.values = values.data(), .rows = std::ssize(values), .columns = 1});
  return sketch.finish().front();
}

auto contents(Summary const& summary) {
  std::vector<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>> buckets;
  buckets.reserve(summary.buckets.size());
  for (auto const& b : summary.buckets) buckets.emplace_back(b.keys.low, b.keys.high, b.weight);
  return std::pair{summary.shift, buckets};
}

TEST(Summary, MergesToThatOfTheWholeInAnyOrder) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<float> values(1 + random() % 5000);
    std::normal_distribution<float> normal{static_cast<float>(trial * trial * (trial % 3)), 1};
    std::ranges::generate(values, [&] { return normal(random); });
    auto const whole = summarise(values);
    EXPECT_LE(whole.buckets.size(), limit);

    if (trial % 2 == 0) std::ranges::sort(values);
    std::vector<Summary> parts;
    for (std::span rest{values}; !rest.empty();) {
      auto const count = 1 + random() % rest.size();
      parts.push_back(summarise(rest.first(count)));
      rest = rest.subspan(count);
    }
    std::ranges::shuffle(parts, random);
    auto merged = parts.front();
    for (auto const& part : std::span{parts}.subspan(1))
      merged = merge(std::vector{merged, part}, limit);
    ASSERT_EQ(contents(merged), contents(whole)) << trial;
  }
}

}  // namespace
}  // namespace headrace::quantile
