#include <arrow/buffer.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/groups.hpp"
#include "pipeline/selection.hpp"
#include "table/permutation.hpp"

namespace headrace {
namespace {

/// Deals rows, or whole groups, in a seeded order into shares that end at these fractions of all
/// rows. No share is empty.
class Deal {
 public:
  Deal(Dataset const& data, std::vector<double> const& ends, SplitSpec const& spec,
       Options const& options)
      : rows_{data.num_rows()} {
    if (spec.by) groups_ = Groups::by(data, *spec.by, options);
    auto const units = spec.by ? std::ssize(groups_.sizes) : rows_;
    if (units < std::ssize(ends)) {
      throw UsageError{text(ends.size(), " shares cannot be made of ", units,
                            spec.by ? " value(s) of " + in_quotes(*spec.by) : " row(s)")};
    }
    order_ = Permutation{units, mix(spec.seed, 0)};

    // Where each share ends in the order of the units.
    std::vector<std::int64_t> sizes(groups_.sizes.size());
    for (std::int64_t group = 0; group < std::ssize(sizes); ++group) {
      sizes[order_(group)] = groups_.sizes[group];
    }
    std::int64_t place = 0;
    std::int64_t dealt = 0;
    for (auto const end : ends) {
      auto const wanted = std::llround(end * static_cast<double>(rows_));
      if (!spec.by) place = wanted;
      while (place < std::ssize(sizes) && 2 * dealt + sizes[place] <= 2 * wanted) {
        dealt += sizes[place++];
      }
      auto const later = std::ssize(ends) - std::ssize(ends_) - 1;
      ends_.push_back(std::clamp(place, ends_.empty() ? 1 : ends_.back() + 1, units - later));
    }
  }

  /// For each share, a bit for each row.
  [[nodiscard]] std::vector<std::shared_ptr<arrow::Buffer>> bitmaps(ThreadPool& pool) const {
    std::vector<std::shared_ptr<arrow::Buffer>> bitmaps(ends_.size());
    for (auto& bitmap : bitmaps) bitmap = unwrap(arrow::AllocateEmptyBitmap(rows_));
    constexpr std::int64_t part = 1 << 16;
    pool.parallel_for(ceil_div(rows_, part), [&](std::int64_t i) {
      for (auto row = i * part; row < std::min(rows_, (i + 1) * part); ++row) {
        auto const place = order_(groups_.of_row.empty() ? row : groups_.of_row[row]);
        auto const share = std::ranges::upper_bound(ends_, place) - ends_.begin();
        bitmaps[share]->mutable_data()[row / 8] |= 1U << (row % 8);
      }
    });
    return bitmaps;
  }

 private:
  std::int64_t rows_;
  Groups groups_;
  Permutation order_;
  std::vector<std::int64_t> ends_;
};

Split hold_out(std::shared_ptr<Source const> const& source,
               std::shared_ptr<arrow::Buffer> const& held) {
  auto const rest = unwrap(arrow::internal::InvertBitmap(arrow::default_memory_pool(), held->data(),
                                                         0, source->num_rows()));
  return {.train = Dataset{select_rows(source, rest)}, .valid = Dataset{select_rows(source, held)}};
}

}  // namespace

Split Dataset::split(double fraction, SplitSpec const& spec, Options const& options) const {
  if (std::isnan(fraction) || fraction <= 0 || fraction >= 1) {
    throw UsageError{text("the fraction to hold out must be between 0 and 1, not ", fraction)};
  }
  Deal const deal{*this, {fraction, 1}, spec, options};
  Run run{on_host(options)};
  return hold_out(source_, deal.bitmaps(run.pool()).front());
}

std::vector<Split> Dataset::folds(int count, SplitSpec const& spec, Options const& options) const {
  constexpr int most_folds = 1000;
  if (count < 2 || count > most_folds) {
    throw UsageError{text("the number of folds must be from 2 to ", most_folds, ", not ", count)};
  }
  std::vector<double> ends;
  for (int fold = 1; fold <= count; ++fold) ends.push_back(static_cast<double>(fold) / count);
  Deal const deal{*this, ends, spec, options};
  Run run{on_host(options)};
  std::vector<Split> splits;
  for (auto const& held : deal.bitmaps(run.pool())) splits.push_back(hold_out(source_, held));
  return splits;
}

}  // namespace headrace
