#include "batches/dealer.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "pipeline/stored_source.hpp"
#include "table/types.hpp"

namespace headrace {

void Dealer::deal_from(std::int64_t step) const {
  auto bytes_of_a_row = row_bytes;
  for (auto const& layout : layouts.subspan(1)) bytes_of_a_row += layout.row_bytes;
  auto const first_window = schedule->window_of(0);
  auto const rows = schedule->places_of_window(first_window).size();
  auto const bytes = checked_bytes(rows, bytes_of_a_row);

  bool const may_use_store = schedule->shuffles() && first_window.size() > 1 &&
                             rows < std::numeric_limits<std::int32_t>::max();
  auto const limit = run->budget().limit;
  bool const uses_store = may_use_store && bytes > limit / 2;
  // A bucket then takes the window's place.
  auto budget = run->budget({.inside = uses_store ? limit / 8 : bytes, .stores = uses_store});
  budget.by_parts = true;
  // Pages say little of what their text takes.
  if (!std::ranges::all_of(layouts.front().schema->fields(),
                           [](auto const& field) { return is_flat(*field->type()); })) {
    budget.fragment_rows = ceil_div(budget.fragment, row_bytes);
  }
  if (!uses_store) return deal_in_memory(step, budget);
  // The source and the buckets are both read ahead.
  budget.window /= 2;
  budget.fragment = ceil_div<std::int64_t>(budget.fragment, 2);
  BucketFiller filler{budget, pulse, *run};
  for (auto const& layout : layouts) {
    filler.add(layout.output.data.source(), layout.schema, rows_from(step));
  }
  for (; step < schedule->steps(); step = schedule->window_of(step).end) {
    deal_through_store(filler, step, bytes_of_a_row, budget);
  }
}

std::vector<RowRange> Dealer::rows_from(std::int64_t step) const {
  return schedule->rows_from(schedule->places_of_window(schedule->window_of(step)).begin);
}

void Dealer::deal_in_memory(std::int64_t step, Budget const& budget) const {
  auto windows = open(layouts, rows_from(step), step, budget);
  for (; step < schedule->steps(); step = schedule->window_of(step).end) {
    auto const steps = schedule->window_of(step);
    for (auto& window : windows) window.refill(schedule->places_of_window(steps).size());
    draw(windows, {.begin = step, .end = steps.end}, [&](RowRange places) {
      return list_rows(schedule->order_in(steps), places, run->for_scratch());
    });
  }
}

void Dealer::deal_through_store(BucketFiller& filler, std::int64_t step,
                                std::int64_t bytes_of_a_row, Budget const& budget) const {
  auto const steps = schedule->window_of(step);
  auto const places = schedule->places_of_window(steps);
  auto const bucket_steps = std::max<std::int64_t>(
      bucket_rows(places.size(), bytes_of_a_row, *layouts.front().schema, budget) /
          schedule->places_of_step(0).size(),
      1);
  auto const bucket_of = [&](std::int64_t own) {
    auto const first = own - (own - steps.begin) % bucket_steps;
    return RowRange{.begin = first, .end = std::min(steps.end, first + bucket_steps)};
  };
  Arrangement arrangement{
      .place_of = [order = schedule->order_in(steps)](auto row) { return order.place_of(row); },
      .bucket_ends = {}};
  for (auto first = steps.begin; first < steps.end; first += bucket_steps) {
    arrangement.bucket_ends.push_back(schedule->places_of_window(bucket_of(first)).end -
                                      places.begin);
  }

  auto buckets = filler.fill(arrangement);
  std::vector<OutputLayout> dealt{layouts.begin(), layouts.end()};
  for (auto of_output = buckets.chunks.begin(); auto& layout : dealt) {
    std::vector<StoredChunk> chunks;
    for (auto& own : *of_output++) std::ranges::move(own, std::back_inserter(chunks));
    layout.output.data = Dataset{stored_source(layout.schema, std::move(chunks))};
  }

  RowRange const left{.begin = schedule->places_of_window(bucket_of(step)).begin - places.begin,
                      .end = places.size()};
  auto windows = open(dealt, {&left, 1}, step, budget);
  for (; step < steps.end; step = bucket_of(step).end) {
    auto const bucket = bucket_of(step);
    for (auto& window : windows) window.refill(schedule->places_of_window(bucket).size());
    draw(windows, {.begin = step, .end = bucket.end},
         [&](RowRange some) { return buckets.rows_at(some, *run); });
  }
}

std::deque<Window> Dealer::open(std::span<OutputLayout const> outputs,
                                std::span<RowRange const> rows, std::int64_t step,
                                Budget const& budget) const {
  auto const draw_rows = std::min(draw_steps * schedule->places_of_step(step).size(),
                                  schedule->places_of_window(schedule->window_of(step)).size());
  std::deque<Window> windows;
  for (auto const& layout : outputs) {
    windows.emplace_back(layout, rows, draw_rows, budget, pulse, *run);
  }
  return windows;
}

void Dealer::draw(std::deque<Window>& windows, RowRange steps, Choose const& choose) const {
  auto const start = schedule->places_of_window(schedule->window_of(steps.begin)).begin;
  for (auto step = steps.begin; step < steps.end;) {
    auto const first = schedule->places_of_step(step).begin - start;
    RowRange drawn{.begin = first, .end = first};
    std::vector<std::int64_t> sizes;
    for (auto const end = std::min(steps.end, step + draw_steps); step < end; ++step) {
      drawn.end += sizes.emplace_back(schedule->places_of_step(step).size());
    }
    auto const chosen = choose(drawn);
    std::vector<Step> made(sizes.size());
    for (auto& window : windows) window.draw(Rows::in(chosen), sizes, made);
    hand_over(std::move(made));
  }
}

}  // namespace headrace
