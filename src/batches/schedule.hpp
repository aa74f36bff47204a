#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "headrace/batches.hpp"
#include "table/permutation.hpp"
#include "table/targets.hpp"

namespace headrace {

/// One rank's share of an epoch. The source's parts are put in a seeded order, and the rank takes
/// a stretch of their rows. It goes through that in windows of whole steps, each shuffled in
/// itself. A place is a number in the rank's stretch.
class Schedule {
 public:
  /// Throws for a spec that makes no sense.
  Schedule(std::span<std::int64_t const> parts, BatchSpec const& spec, std::int64_t window_rows);

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] bool shuffles() const { return spec_.shuffle; }
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

  [[nodiscard]] RowRange places_of_step(std::int64_t step) const;
  /// The steps that share a window with this one.
  [[nodiscard]] RowRange window_of(std::int64_t step) const;
  [[nodiscard]] RowRange places_of_window(RowRange window) const;
  [[nodiscard]] Permutation order_in(RowRange window) const;
  /// The source's rows at this place and after.
  [[nodiscard]] std::vector<RowRange> rows_from(std::int64_t place) const;

 private:
  void count_steps(std::int64_t all_rows);
  [[nodiscard]] std::int64_t start_of(std::int64_t step) const;

  BatchSpec spec_;
  std::uint64_t key_;
  std::uint64_t fingerprint_ = 0;
  std::vector<RowRange> parts_;  ///< In the epoch's order.
  std::int64_t first_ = 0;       ///< Where the stretch starts in that order, which is a ring.
  std::int64_t rows_ = 0;
  std::int64_t steps_ = 0;
  std::int64_t window_steps_ = 1;
  bool halves_last_batch_ = false;
};

}  // namespace headrace
