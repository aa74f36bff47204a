#pragma once

// Finds and makes the memory that a matrix and its training need.

#include <cstdint>

#include "pipeline/matrix_layout.hpp"
#include "xgboost/placement.hpp"

namespace headrace::xgboost {

/// Before the values are counted: as if a few were missing.
MatrixSize guess_size(std::int64_t rows, MatrixLayout const& layout, int max_bin);

/// Throws at once if training could not fit, wherever the matrix went.
void check_room(MatrixSize const& size, MatrixSpec const& spec, Options const& options);

/// What the passes over the data must leave to others.
Demand expect_demand(MatrixSize const& size, MatrixSpec const& spec, Run& run);

/// Chooses where the matrix goes, and moves what is in its way. A pass takes `working_bytes`.
Placement make_room_for_matrix(MatrixSize const& size, MatrixSpec const& spec,
                               std::int64_t working_bytes, Run& run);

void make_room_for_training(MatrixSize const& size, MatrixSpec const& spec,
                            Placement const& placement, Run& run);

}  // namespace headrace::xgboost
