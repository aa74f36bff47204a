#include "table/workspace.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace headrace {

Workspace Workspace::for_scratch(Queue queue, Allocator& allocator, ThreadPool& pool) {
  return {.queue = std::move(queue),
          .allocator = &allocator,
          .pool = &pool,
          .output = [&allocator](std::int64_t bytes) { return allocator.scratch(bytes); }};
}

Workspace Workspace::for_results(Queue queue, Allocator& allocator, ThreadPool& pool) {
  return {.queue = std::move(queue),
          .allocator = &allocator,
          .pool = &pool,
          .output = [&allocator](std::int64_t bytes) { return allocator.result(bytes); }};
}

void Workspace::run_async(ops::Op const& op, std::int64_t items, int lanes) const {
  if (items == 0 || lanes == 0) return;
  if (device().is_cuda()) return ops::launch(op, lanes, items, queue.stream());
  std::visit(
      [&]<class Some>(Some const& shared) {
        constexpr std::int64_t part = ops::ByTeam<Some> ? 1 << 12 : 1 << 16;
        auto const parts = ceil_div(items, part);
        // Short lanes go together, since waking a thread takes longer than one of them.
        auto const together = static_cast<int>(std::max<std::int64_t>(part / items, 1));
        pool->parallel_for(parts * ceil_div(lanes, together), [&](std::int64_t task) {
          auto const own = shared;
          auto const first_lane = static_cast<int>(task / parts) * together;
          auto const end = std::min(items, (task % parts + 1) * part);
          for (int lane = first_lane; lane < std::min(lanes, first_lane + together); ++lane) {
            for (auto i = task % parts * part; i < end; ++i) {
              if constexpr (ops::ByTeam<Some>) {
                own.template run<Solo>(i);
              } else {
                own(lane, i);
              }
            }
          }
        });
      },
      op);
}

std::int64_t Workspace::sum_lengths(Buffer const& offsets, std::int64_t rows) const {
  auto* const values = offsets.data<std::int64_t>();
  queue.fill_async(values, 0, sizeof *values);
  Buffer room;
  if (device().is_cuda()) {
    room = allocator->scratch(ops::launch_running_sum(values, rows + 1, nullptr, 0, nullptr));
    ops::launch_running_sum(values, rows + 1, room.data(), room.size, queue.stream());
  } else {
    std::inclusive_scan(values, values + rows + 1, values);
  }
  std::int64_t total = 0;
  queue.read(&total, values + rows, sizeof total);
  return total;
}

}  // namespace headrace
