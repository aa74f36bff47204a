#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "pipeline/matrix_batches.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

/// Row-major batches that XGBoost goes through several times.
struct Feed {
  Device device;
  std::function<void()> restart;
  std::function<std::optional<Batch>()> next;
  /// For each column, its categories' names as XGBoost takes them, or nothing if it is a number.
  /// Empty if all are.
  std::span<std::string const> categories;
};

/// An exception from the feed reaches the caller, and no matrix is made.
OwnedMatrix build_matrix(Api const& api, Feed const& feed, MatrixHandle reference, int max_bin,
                         int threads);

}  // namespace headrace::xgboost
