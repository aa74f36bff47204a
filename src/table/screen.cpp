#include "table/screen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numeric>
#include <vector>

#include "core/clones.hpp"

namespace headrace {
namespace {

HEADRACE_CPU_CLONES bool all_accepted(float const* begin, float const* end, Accepted accepted) {
  int rejected = 0;
  for (auto const* value = begin; value != end; ++value) {
    rejected |= static_cast<int>(!accepted.includes(*value));
  }
  return rejected == 0;
}

constexpr std::int64_t rows_at_once = 2048;

HEADRACE_CPU_CLONES Tally tally_rows(float const* first, std::int64_t count, std::int64_t stride,
                                     std::span<std::uint32_t> in_columns) {
  std::array<std::uint32_t, rows_at_once> present{};
  std::uint32_t infinite = 0;
  for (auto& in_column : in_columns) {
    std::uint32_t sum = 0;
    for (std::int64_t row = 0; row < count; ++row) {
      auto const one = static_cast<std::uint32_t>(!std::isnan(first[row]));
      present[row] += one;
      sum += one;
      infinite |= static_cast<std::uint32_t>(!Accepted{}.includes(first[row]));
    }
    in_column = sum;
    first += stride;
  }
  return {.present = std::accumulate(present.begin(), present.end(), std::uint64_t{0}),
          .fullest_row = std::ranges::max(present),
          .infinite = infinite};
}

}  // namespace

Tally tally_values(float const* values, std::int64_t rows, std::int64_t columns, Queue const& queue,
                   Allocator& allocator, ThreadPool& pool) {
  Tally all;
  if (queue.device().is_cuda()) {
    auto const counted = allocator.scratch(sizeof all);
    queue.fill_async(counted.data(), 0, sizeof all);
    launch_tally(values, rows, columns, counted.data<Tally>(), queue.stream());
    queue.read(&all, counted.data(), sizeof all);
    return all;
  }
  std::mutex mutex;
  std::vector<std::int64_t> in_columns(columns);
  pool.parallel_for(ceil_div(rows, rows_at_once), [&](std::int64_t i) {
    auto const first = i * rows_at_once;
    std::vector<std::uint32_t> own(columns);
    auto const some = tally_rows(values + first, std::min(rows_at_once, rows - first), rows, own);
    std::scoped_lock const lock{mutex};
    all = {.present = all.present + some.present,
           .fullest_row = std::max(all.fullest_row, some.fullest_row),
           .infinite = all.infinite | some.infinite};
    std::ranges::transform(in_columns, own, in_columns.begin(), std::plus{});
  });
  for (auto const present : in_columns) {
    if (present * 5 > rows) continue;
    ++all.thin_columns;
    all.thin_values += present;
  }
  return all;
}

std::int64_t find_rejected(float const* values, std::int64_t count, Accepted accepted,
                           Queue const& queue, Allocator& allocator, ThreadPool& pool) {
  auto first = ~std::uint64_t{0};
  if (queue.device().is_cuda()) {
    auto const found = allocator.scratch(sizeof first);
    queue.fill_async(found.data(), 0xFF, sizeof first);
    launch_find_rejected(values, count, accepted, found.data<std::uint64_t>(), queue.stream());
    queue.read(&first, found.data(), sizeof first);
  } else {
    constexpr std::int64_t piece = 1 << 18;
    pool.parallel_for(ceil_div(count, piece), [&](std::int64_t i) {
      auto const* begin = values + i * piece;
      auto const* end = values + std::min(count, (i + 1) * piece);
      if (all_accepted(begin, end, accepted)) return;
      auto const* rejected =
          std::find_if(begin, end, [&](float v) { return !accepted.includes(v); });
      atomic_min(first, rejected - values);
    });
  }
  return static_cast<std::int64_t>(first);
}

}  // namespace headrace
