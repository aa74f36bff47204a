#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/matrix.hpp"
#include "quantile/cuts.hpp"
#include "table/screen.hpp"
#include "xgboost/feed.hpp"

namespace headrace::xgboost {
namespace {

void check_spec(Dataset const& data, MatrixSpec const& spec) {
  constexpr int most_bins = 65'536;
  if (spec.max_bin < 2 || spec.max_bin > most_bins) {
    throw UsageError{text("max_bin must be from 2 to ", most_bins, ", not ", spec.max_bin)};
  }
  if (spec.label && std::ranges::find(spec.features, *spec.label) != spec.features.end()) {
    throw UsageError{text("the label ", in_quotes(*spec.label), " cannot also be a feature")};
  }
  matrix_schema(data, spec.features);
  if (data.num_rows() == 0) throw DataError{text(data.files().front(), ": there are no rows")};
}

/// Whole and first, so that a bad label is found before the long work.
std::optional<Tensor> load_row_values(Dataset const& data, std::optional<std::string> const& column,
                                      std::string const& role, Accepted accepted, Run& run) {
  if (!column) return std::nullopt;
  auto values = load_matrix(data, {*column}, float32, "Loading " + role + "s", run);
  auto const* first = static_cast<float const*>(values.data.get());
  auto const row =
      find_rejected(first, data.num_rows(), accepted, run.queue(), run.allocator(), run.pool());
  if (row < 0) return values;
  float value = 0;
  run.queue().read(&value, first + row, sizeof value);
  char const* cause = std::isinf(value) ? "infinite or too large for float32" : "negative";
  throw DataError{text(data.source().locate(*column, row), ": the ", role, " is ",
                       std::isnan(value) ? "null or NaN" : cause, "; fix or remove such rows")};
}

/// XGBoost takes the cuts of a column with few distinct values straight from those values.
OwnedMatrix matrix_with_cuts(Api const& api, std::vector<std::vector<float>> const& cuts,
                             int max_bin) {
  std::size_t rows = 1;
  for (auto const& column : cuts) rows = std::max(rows, column.size());
  std::vector values(rows * cuts.size(), std::numeric_limits<float>::quiet_NaN());
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    for (std::size_t row = 0; row < cuts[column].size(); ++row) {
      values[row * cuts.size() + column] = cuts[column][row];
    }
  }
  Batch const whole{.values = values.data(),
                    .rows = static_cast<std::int64_t>(rows),
                    .columns = std::ssize(cuts)};
  std::optional<Batch> pending;
  Feed const feed{.device = {},
                  .restart = [&] { pending = whole; },
                  .next = [&] { return std::exchange(pending, std::nullopt); }};
  return build_matrix(api, feed, nullptr, max_bin, 1);
}

/// On the GPU: a bin or "missing" for each value, and XGBoost's copy of the label and weight.
std::int64_t xgboost_bytes(std::int64_t rows, MatrixSpec const& spec) {
  auto const bits = std::ssize(spec.features) * std::bit_width(static_cast<unsigned>(spec.max_bin));
  return checked_bytes(rows, ceil_div<std::int64_t>(bits, 8) + 8);
}

OwnedMatrix build_features(Api const& api, Dataset const& data, MatrixSpec const& spec,
                           std::optional<Tensor> const& weights, Run& run) {
  MatrixBatches batches{data, spec.features, xgboost_bytes(data.num_rows(), spec), true, run};
  OwnedMatrix own_reference{nullptr, api.free_matrix};
  if (spec.reference == nullptr) {
    Run::Timer const timer{run, "cut points"};
    auto const cuts = quantile::compute_cuts(batches, weights, spec.max_bin, run);
    own_reference = matrix_with_cuts(api, cuts, spec.max_bin);
  }
  int pass = 0;
  Feed const feed{
      .device = run.device(),
      .restart = [&] { batches.begin_pass(text("XGBoost pass ", ++pass), Order::by_row); },
      .next = [&] { return batches.next(); }};
  Run::Timer const timer{run, "XGBoost matrix"};
  return build_matrix(api, feed, own_reference ? own_reference.get() : spec.reference, spec.max_bin,
                      run.pool().size());
}

}  // namespace

MatrixHandle Library::quantile_matrix(Dataset const& data, MatrixSpec const& spec,
                                      Options const& options) const {
  check_spec(data, spec);
  if (options.device.is_cuda() && data.num_rows() > std::numeric_limits<std::uint32_t>::max()) {
    throw UsageError{text("XGBoost takes under 2^32 rows on one GPU, not ", data.num_rows())};
  }
  Run run{options};
  auto const labels = load_row_values(data, spec.label, "label", {.missing = false}, run);
  auto const weights =
      load_row_values(data, spec.weight, "weight", {.missing = false, .negative = false}, run);
  auto matrix = build_features(*api_, data, spec, weights, run);

  Run::Timer const timer{run, "XGBoost matrix"};
  for (auto const& [field, values] : {std::pair{"label", labels}, std::pair{"weight", weights}}) {
    if (!values) continue;
    auto const array = array_interface(values->data.get(), data.num_rows(), 1);
    api_->check(api_->set_info(matrix.get(), field, array.c_str()));
  }
  wait_for_xgboost(run.device());
  return matrix.release();
}

}  // namespace headrace::xgboost
