#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "headrace/dataset.hpp"

namespace headrace::xgboost {

using MatrixHandle = void*;   ///< XGBoost's DMatrixHandle.
using BoosterHandle = void*;  ///< XGBoost's BoosterHandle.

/// A value for each row: a column of the data by name, or another dataset's only column.
using RowValues = std::variant<std::string, Dataset>;

/// What is known of the training to come, for which memory is left.
struct Training {
  std::optional<std::int64_t> rows;  ///< That are trained on; by default those of the matrix.
  std::int64_t validation_rows = 0;
  /// That AUC or ranking sorts, in all sets. By default room is left for the training rows.
  std::optional<std::int64_t> sorted_rows;
  int outputs = 1;
  int max_depth = 6;
};

struct MatrixSpec {
  ColumnNames features;
  /// Of the features that are categorical, as `Dataset::categories` gives them or as the reference
  /// has them. A value that is not among them is missing.
  Categories categories;
  std::optional<RowValues> label;
  /// If set, the label is the place of its value among these.
  std::shared_ptr<arrow::Array> classes;
  std::optional<RowValues> weight;
  /// Queries for ranking. The matrix has each one's rows together, in the order of first
  /// appearance.
  std::optional<RowValues> group;
  int max_bin = 256;
  /// A matrix whose cut points to use. Without one they are computed from the data.
  MatrixHandle reference = nullptr;
  /// Whether to make an ExtMemQuantileDMatrix. By default only if the job would not fit in core.
  /// With false nothing is refused for its size.
  std::optional<bool> external_memory;
  Training training;
};

/// What a freed matrix leaves in CUDA's pool goes back to the driver at the next wait for the GPU.
/// This is such a wait, for the work of the calling thread.
void release_idle_memory(Device device);

struct Api;

/// The XGBoost library at a path. Handles work only with the library that made them.
class Library {
 public:
  explicit Library(std::string const& path);

  /// Streams the dataset into a QuantileDMatrix, which the caller frees with XGDMatrixFree.
  /// The report says whether it is in core. A job that cannot fit is an OutOfMemoryError.
  [[nodiscard]] MatrixHandle quantile_matrix(Dataset const& data, MatrixSpec spec,
                                             Options const& options) const;

  /// Scores all rows with the first `rounds` rounds (0 for all) into a host tensor of shape
  /// (rows, outputs). The booster's device must be that of the options.
  [[nodiscard]] Tensor predict(BoosterHandle booster, Dataset const& data,
                               ColumnNames const& features, Categories const& categories,
                               int rounds, bool margin, Options const& options) const;

 private:
  std::shared_ptr<Api const> api_;
};

}  // namespace headrace::xgboost
