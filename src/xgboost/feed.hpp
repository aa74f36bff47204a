#pragma once

#include <functional>
#include <optional>

#include "pipeline/matrix_batches.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

/// Row-major batches that XGBoost goes through several times.
struct Feed {
  Device device;
  std::function<void()> restart;
  std::function<std::optional<Batch>()> next;
};

/// An exception from the feed reaches the caller, and no matrix is made.
OwnedMatrix build_matrix(Api const& api, Feed const& feed, MatrixHandle reference, int max_bin,
                         int threads);

}  // namespace headrace::xgboost
