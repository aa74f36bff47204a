#include <algorithm>
#include <limits>
#include <vector>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "xgboost/features.hpp"
#include "xgboost/queries.hpp"
#include "xgboost/room.hpp"
#include "xgboost/row_values.hpp"

namespace headrace::xgboost {
namespace {

void check_spec(Dataset const& data, MatrixLayout const& layout, MatrixSpec const& spec) {
  constexpr int most_bins = 65'536;
  if (spec.max_bin < 2 || spec.max_bin > most_bins) {
    throw UsageError{text("max_bin must be from 2 to ", most_bins, ", not ", spec.max_bin)};
  }
  auto const* label = spec.label ? std::get_if<std::string>(&*spec.label) : nullptr;
  if (label != nullptr && std::ranges::find(spec.features, *label) != spec.features.end()) {
    throw UsageError{text("the label ", in_quotes(*label), " cannot also be a feature")};
  }
  if (layout.width() == 0) throw UsageError{"there are no feature columns"};
  if (spec.training.outputs < 1) throw UsageError{"a model has at least one output"};
  if (data.num_rows() == 0) {
    auto const files = data.files();
    throw DataError{text(files.empty() ? "" : files.front() + ": ", "there are no rows")};
  }
}

}  // namespace

MatrixHandle Library::quantile_matrix(Dataset const& data, MatrixSpec spec,
                                      Options const& options) const {
  auto const layout = MatrixLayout::of(data.source(), spec.features, float32, spec.categories);
  check_spec(data, layout, spec);
  if ((options.device.is_cuda() || spec.group) &&
      data.num_rows() > std::numeric_limits<std::uint32_t>::max()) {
    throw UsageError{
        text("XGBoost takes under 2^32 rows on one GPU or in queries, not ", data.num_rows())};
  }
  // What is free inside another library's pool cannot be known.
  if (!spec.external_memory && options.device.is_cuda() && api_->uses_rmm())
    spec.external_memory = false;
  check_room(guess_size(data.num_rows(), layout, spec.max_bin), spec, options);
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
  auto matrix = build_features(*api_, regrouped.value_or(data), layout, spec, weights, run);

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
