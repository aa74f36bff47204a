#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "batches/rearrange.hpp"
#include "batches/schedule.hpp"
#include "batches/window.hpp"

namespace headrace {

/// Makes the steps of a schedule, a few at a time. A window that is too large for the budget is
/// shuffled through the Store, into the same order.
struct Dealer {
  std::span<OutputLayout const> layouts;
  Schedule const* schedule = nullptr;
  std::int64_t row_bytes = 0;  ///< Of the first output, as measured.
  std::int64_t draw_steps = 0;
  Loader::Pulse pulse;
  std::function<void(std::vector<Step>)> hand_over;
  Run* run = nullptr;

  /// To the end of the epoch.
  void deal_from(std::int64_t step) const;

 private:
  /// The rows of the windows that belong at some places, which count from the window's start.
  using Choose = std::function<Buffer(RowRange places)>;

  /// Of the source, from the start of this step's window.
  [[nodiscard]] std::vector<RowRange> rows_from(std::int64_t step) const;
  void deal_in_memory(std::int64_t step, Budget const& budget) const;
  void deal_through_store(BucketFiller& filler, std::int64_t step, std::int64_t bytes_of_a_row,
                          Budget const& budget) const;
  [[nodiscard]] std::deque<Window> open(std::span<OutputLayout const> outputs,
                                        std::span<RowRange const> rows, std::int64_t step,
                                        Budget const& budget) const;
  void draw(std::deque<Window>& windows, RowRange steps, Choose const& choose) const;
};

}  // namespace headrace
