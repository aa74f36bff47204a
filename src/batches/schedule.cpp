#include "batches/schedule.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

void check_spec(BatchSpec const& spec) {
  constexpr std::int64_t most_rows = std::int64_t{1} << 48;
  if (spec.batch_size < 1 || spec.batch_size > most_rows) {
    throw UsageError{text("the batch size must be from 1 to 2^48, not ", spec.batch_size)};
  }
  if (spec.rank < 0 || spec.rank >= spec.world_size) {
    throw UsageError{text("there is no rank ", spec.rank, " in a world of ", spec.world_size)};
  }
  if (spec.window && (*spec.window < 1 || *spec.window > most_rows)) {
    throw UsageError{text("the window must be from 1 to 2^48 rows, not ", *spec.window)};
  }
  if (spec.exact && spec.drop_last) {
    throw UsageError{"exact gives every row and drop_last leaves some out; choose one"};
  }
}

}  // namespace

Schedule::Schedule(std::span<std::int64_t const> parts, BatchSpec const& spec,
                   std::int64_t window_rows)
    : spec_{spec}, key_{mix(mix(spec.seed, 0), spec.epoch)} {
  check_spec(spec);
  std::vector<RowRange> in_order;
  std::int64_t all = 0;
  for (auto const rows : parts) {
    if (rows > 0) in_order.push_back({.begin = all, .end = all + rows});
    all += rows;
  }
  auto const order = spec.shuffle ? Permutation{std::ssize(in_order), mix(key_, 0)} : Permutation{};
  for (std::int64_t i = 0; i < std::ssize(in_order); ++i) parts_.push_back(in_order[order(i)]);

  auto const spare = all % spec.world_size;
  first_ = all / spec.world_size * spec.rank + std::min(spec.rank, spare);
  rows_ = all / spec.world_size + (spec.rank < spare ? 1 : 0);
  // Or the ranks of a source with few parts would get the same rows in each epoch.
  if (spec.shuffle && spec.world_size > 1 && all > 0) {
    first_ += static_cast<std::int64_t>(mix(key_, 1) % all);
  }
  count_steps(all);
  auto const windows = std::max<std::int64_t>(ceil_div(rows_, window_rows), 1);
  window_steps_ = std::max<std::int64_t>(ceil_div(steps_, windows), 1);

  // Without the rank, so that one rank's checkpoint serves all.
  for (auto const fact : {all, spec.batch_size, spec.world_size, std::int64_t{spec.drop_last}}) {
    fingerprint_ = mix(fingerprint_, fact);
  }
  if (!spec.shuffle) return;
  fingerprint_ = mix(mix(fingerprint_, key_), std::min(window_rows, all));
  for (auto const part : in_order) fingerprint_ = mix(fingerprint_, part.end);
}

void Schedule::count_steps(std::int64_t all_rows) {
  auto const size = spec_.batch_size;
  if (spec_.drop_last) {
    steps_ = all_rows / spec_.world_size / size;
    return;
  }
  steps_ = ceil_div(ceil_div(all_rows, spec_.world_size), size);
  if (ceil_div(rows_, size) == steps_) return;
  if (rows_ >= steps_) {
    halves_last_batch_ = true;
  } else if (spec_.exact) {
    --steps_;
  } else {
    ++rows_;
  }
}

std::int64_t Schedule::start_of(std::int64_t step) const {
  if (halves_last_batch_ && step == steps_ - 1) return rows_ - spec_.batch_size / 2;
  return std::min(step * spec_.batch_size, rows_);
}

RowRange Schedule::places_of_step(std::int64_t step) const {
  return {.begin = start_of(step), .end = start_of(step + 1)};
}

RowRange Schedule::window_of(std::int64_t step) const {
  auto const first = step - step % window_steps_;
  return {.begin = first, .end = std::min(steps_, first + window_steps_)};
}

RowRange Schedule::places_of_window(RowRange window) const {
  // The last has the rows that drop_last leaves out, so that chance picks them.
  return {.begin = start_of(window.begin),
          .end = window.end == steps_ ? rows_ : start_of(window.end)};
}

Permutation Schedule::order_in(RowRange window) const {
  if (!spec_.shuffle) return {};
  return {places_of_window(window).size(), mix(mix(key_, 2 + spec_.rank), window.begin)};
}

std::vector<RowRange> Schedule::rows_from(std::int64_t place) const {
  std::vector<RowRange> ranges;
  auto skipped = first_ + place;
  auto left = rows_ - place;
  for (std::size_t i = 0; left > 0; i = (i + 1) % parts_.size()) {
    auto const begin = parts_[i].begin + skipped;
    skipped = std::max<std::int64_t>(skipped - parts_[i].size(), 0);
    auto const end = std::min(parts_[i].end, begin + left);
    if (begin >= end) continue;
    left -= end - begin;
    if (!ranges.empty() && ranges.back().end == begin) {
      ranges.back().end = end;
    } else {
      ranges.push_back({.begin = begin, .end = end});
    }
  }
  return ranges;
}

}  // namespace headrace
