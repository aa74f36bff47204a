#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "headrace/dataset.hpp"

namespace headrace::xgboost {

using MatrixHandle = void*;   ///< XGBoost's DMatrixHandle.
using BoosterHandle = void*;  ///< XGBoost's BoosterHandle.

struct MatrixSpec {
  ColumnNames features;
  std::optional<std::string> label;
  std::optional<std::string> weight;
  int max_bin = 256;
  /// A matrix whose cut points to use. Without one they are computed from the data.
  MatrixHandle reference = nullptr;
};

struct Api;

/// The XGBoost library at a path. Handles work only with the library that made them.
class Library {
 public:
  explicit Library(std::string const& path);

  /// Streams the dataset into a QuantileDMatrix, which the caller frees with XGDMatrixFree.
  [[nodiscard]] MatrixHandle quantile_matrix(Dataset const& data, MatrixSpec const& spec,
                                             Options const& options) const;

  /// Scores all rows with the first `rounds` rounds (0 for all) into a host tensor of shape
  /// (rows, outputs). The booster's device must be that of the options.
  [[nodiscard]] Tensor predict(BoosterHandle booster, Dataset const& data,
                               ColumnNames const& features, int rounds, bool margin,
                               Options const& options) const;

 private:
  std::shared_ptr<Api const> api_;
};

}  // namespace headrace::xgboost
