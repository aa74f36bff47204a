#pragma once

#include <optional>

#include "pipeline/matrix_layout.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

/// The matrix without its labels, in core or not. Room is made for it, and then for training.
OwnedMatrix build_features(Api const& api, Dataset const& data, MatrixLayout const& layout,
                           MatrixSpec const& spec, std::optional<Tensor> const& weights, Run& run);

}  // namespace headrace::xgboost
