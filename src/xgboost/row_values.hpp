#pragma once

#include <optional>
#include <string>

#include "headrace/xgboost.hpp"

namespace headrace::xgboost {

struct DataColumn {
  Dataset data;
  std::string name;

  [[nodiscard]] std::string locate(std::int64_t row) const;
};

/// Throws unless the values are one column with as many rows as the data.
DataColumn column_for(Dataset const& data, RowValues const& values, std::string const& role);

/// As float32 on the options' device. A value that XGBoost would not take is an error.
std::optional<Tensor> load_labels(Dataset const& data, MatrixSpec const& spec,
                                  Options const& options);
std::optional<Tensor> load_weights(Dataset const& data, MatrixSpec const& spec,
                                   Options const& options);

}  // namespace headrace::xgboost
