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

/// The pages of an external matrix are in files for the CPU, and in memory for a GPU.
struct Paging {
  std::string prefix;  ///< Of the files' paths.
  double host_ratio = 0;
  std::int64_t page_bytes = 0;
};

struct Build {
  MatrixHandle reference = nullptr;
  int max_bin = 0;
  int threads = 0;
  std::optional<Paging> paging;
  /// Has XGBoost allocate from CUDA's pool, so that its many small batches or pages do not each
  /// make the whole GPU wait. The threads that fetch pages keep to that.
  bool pooled = false;
};

/// An exception from the feed reaches the caller, and no matrix is made.
OwnedMatrix build_matrix(Api const& api, Feed const& feed, Build const& build);

}  // namespace headrace::xgboost
