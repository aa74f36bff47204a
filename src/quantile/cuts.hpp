#pragma once

#include <optional>
#include <vector>

#include "headrace/tensor.hpp"
#include "pipeline/matrix_batches.hpp"

namespace headrace::quantile {

/// For each column, what `choose_cuts` gives. Where a frequent value or a dense cluster shares
/// its bucket with other values, further passes over those columns alone divide the bucket.
/// `weights` are finite, not negative, and on the run's device.
std::vector<std::vector<float>> compute_cuts(MatrixBatches& batches,
                                             std::optional<Tensor> const& weights, int max_bin,
                                             Run& run);

/// What that takes on the device.
std::int64_t bytes_for_cuts(std::int64_t rows, std::int64_t columns, int max_bin, Run& run);

}  // namespace headrace::quantile
