#pragma once

#include <optional>
#include <vector>

#include "headrace/tensor.hpp"
#include "pipeline/matrix_batches.hpp"

namespace headrace::quantile {

/// For each column, what `choose_cuts` gives. One pass suffices unless a column has a dense
/// cluster among widely spread values, whose buckets further passes then divide.
/// `weights` are finite, not negative, and on the run's device.
std::vector<std::vector<float>> compute_cuts(MatrixBatches& batches,
                                             std::optional<Tensor> const& weights, int max_bin,
                                             Run& run);

}  // namespace headrace::quantile
