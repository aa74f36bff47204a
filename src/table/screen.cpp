#include "table/screen.hpp"

#include <algorithm>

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

}  // namespace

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
