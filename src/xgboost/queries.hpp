#pragma once

#include <cstdint>
#include <vector>

#include "pipeline/groups.hpp"
#include "pipeline/matrix_layout.hpp"
#include "xgboost/row_values.hpp"

namespace headrace::xgboost {

/// The queries of a ranking job. XGBoost needs each one's rows together.
class Queries {
 public:
  Queries(DataColumn const& column, Options const& options);

  [[nodiscard]] bool are_scattered() const { return !places_.empty(); }
  [[nodiscard]] std::vector<std::uint32_t> sizes() const;
  /// XGBoost weighs whole queries, so each one's rows must agree.
  [[nodiscard]] std::vector<float> weigh(Tensor const& weights, DataColumn const& column) const;

  /// Scattered rows, brought together without changing their order within a query.
  [[nodiscard]] Tensor reorder(Tensor const& values, Options const& options) const;
  /// The layout's columns, in the Store. These queries must outlive them.
  [[nodiscard]] Dataset reorder(Dataset const& data, MatrixLayout const& layout,
                                Options const& options) const;

 private:
  Groups groups_;
  std::vector<std::uint32_t> places_;  ///< Where each row goes; empty if all stay.
};

}  // namespace headrace::xgboost
