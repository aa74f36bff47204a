#include <arrow/array.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "quantile/cuts.hpp"
#include "xgboost/category_names.hpp"
#include "xgboost/feed.hpp"
#include "xgboost/queries.hpp"
#include "xgboost/row_values.hpp"

namespace headrace::xgboost {
namespace {

void check_spec(Dataset const& data, MatrixSpec const& spec) {
  constexpr int most_bins = 65'536;
  if (spec.max_bin < 2 || spec.max_bin > most_bins) {
    throw UsageError{text("max_bin must be from 2 to ", most_bins, ", not ", spec.max_bin)};
  }
  auto const* label = spec.label ? std::get_if<std::string>(&*spec.label) : nullptr;
  if (label != nullptr && std::ranges::find(spec.features, *label) != spec.features.end()) {
    throw UsageError{text("the label ", in_quotes(*label), " cannot also be a feature")};
  }
  if (data.num_rows() == 0) {
    auto const files = data.files();
    throw DataError{text(files.empty() ? "" : files.front() + ": ", "there are no rows")};
  }
}

/// XGBoost takes the cuts of a column with few distinct values straight from those values.
OwnedMatrix matrix_with_cuts(Api const& api, std::vector<std::vector<float>> cuts,
                             MatrixLayout const& layout, int max_bin, Run& run) {
  // Each code up to the greatest gets a bin.
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    if (auto const& categories = layout.columns[column].categories) {
      cuts[column] = {static_cast<float>(std::max<std::int64_t>(categories->length() - 1, 0))};
    }
  }
  CategoryNames const names{layout, Queue{{}}, run.allocator()};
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
                  .next = [&] { return std::exchange(pending, std::nullopt); },
                  .categories = names.interfaces()};
  return build_matrix(api, feed, nullptr, max_bin, 1);
}

/// On the GPU: a bin or "missing" for each value, and XGBoost's copy of the label and weight.
std::int64_t xgboost_bytes(std::int64_t rows, MatrixLayout const& layout, int max_bin) {
  std::uint64_t bins = max_bin;
  for (auto const& column : layout.columns) {
    if (column.categories) bins = std::max<std::uint64_t>(bins, column.categories->length());
  }
  return checked_bytes(rows, ceil_div<std::int64_t>(layout.width() * std::bit_width(bins), 8) + 8);
}

/// `layout` says what the columns mean, and `stored` how the data has them.
OwnedMatrix build_features(Api const& api, Dataset const& data, MatrixLayout const& stored,
                           MatrixLayout const& layout, MatrixSpec const& spec,
                           std::optional<Tensor> const& weights, Run& run) {
  MatrixBatches batches{data, stored, xgboost_bytes(data.num_rows(), layout, spec.max_bin), true,
                        run};
  OwnedMatrix own_reference{nullptr, api.free_matrix};
  if (spec.reference == nullptr) {
    Run::Timer const timer{run, "cut points"};
    own_reference =
        matrix_with_cuts(api, quantile::compute_cuts(batches, weights, spec.max_bin, run), layout,
                         spec.max_bin, run);
  }
  CategoryNames const names{layout, Queue{run.device()}, run.allocator()};
  int pass = 0;
  Feed const feed{
      .device = run.device(),
      .restart = [&] { batches.begin_pass(text("XGBoost pass ", ++pass), Order::by_row); },
      .next = [&] { return batches.next(); },
      .categories = names.interfaces()};
  Run::Timer const timer{run, "XGBoost matrix"};
  return build_matrix(api, feed, own_reference ? own_reference.get() : spec.reference, spec.max_bin,
                      run.pool().size());
}

}  // namespace

MatrixHandle Library::quantile_matrix(Dataset const& data, MatrixSpec const& spec,
                                      Options const& options) const {
  auto const layout = MatrixLayout::of(data.source(), spec.features, float32, spec.categories);
  check_spec(data, spec);
  if ((options.device.is_cuda() || spec.group) &&
      data.num_rows() > std::numeric_limits<std::uint32_t>::max()) {
    throw UsageError{
        text("XGBoost takes under 2^32 rows on one GPU or in queries, not ", data.num_rows())};
  }
  std::optional<Queries> queries;
  if (spec.group) queries.emplace(column_for(data, *spec.group, "group"), options);
  bool const scattered = queries && queries->are_scattered();
  std::optional<Dataset> regrouped;

  // Whole and first, so that a bad label is found before the long work.
  auto labels = load_labels(data, spec, options);
  auto weights = load_weights(data, spec, options);
  std::vector<float> query_weights;
  if (queries && weights && spec.weight) {
    query_weights = queries->weigh(*weights, column_for(data, *spec.weight, "weight"));
  }
  if (scattered) {
    if (labels) labels = queries->reorder(*labels, options);
    if (weights) weights = queries->reorder(*weights, options);
    regrouped = queries->reorder(data, layout, options);
  }

  Run run{options};
  auto matrix = build_features(
      *api_, regrouped.value_or(data),
      regrouped ? MatrixLayout::of(regrouped->source(), regrouped->column_names(), float32)
                : layout,
      layout, spec, weights, run);

  Run::Timer const timer{run, "XGBoost matrix"};
  auto const set = [&](char const* field, std::string const& array) {
    api_->check(api_->set_info(matrix.get(), field, array.c_str()));
  };
  if (labels) set("label", array_interface(labels->data.get(), data.num_rows(), 1));
  if (queries) {
    auto const sizes = queries->sizes();
    set("group", vector_interface(sizes.data(), std::ssize(sizes), "<u4", 4));
    if (weights) set("weight", array_interface(query_weights.data(), std::ssize(sizes), 1));
  } else if (weights) {
    set("weight", array_interface(weights->data.get(), data.num_rows(), 1));
  }
  wait_for_xgboost(run.device());
  return matrix.release();
}

}  // namespace headrace::xgboost
