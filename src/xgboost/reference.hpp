#pragma once

#include <vector>

#include "pipeline/matrix_layout.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

/// A tiny matrix that has these cut points. XGBoost takes the cuts of a column with few distinct
/// values straight from those values.
OwnedMatrix matrix_with_cuts(Api const& api, std::vector<std::vector<float>> cuts,
                             MatrixLayout const& layout, int max_bin, Run& run);

}  // namespace headrace::xgboost
