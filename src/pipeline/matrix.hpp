#pragma once

#include <memory>
#include <string_view>

#include "pipeline/matrix_layout.hpp"
#include "pipeline/run.hpp"
#include "pipeline/source.hpp"

namespace headrace {

/// A plan whose pieces write the layout's columns into a matrix, and do nothing else.
std::unique_ptr<Plan const> plan_matrix(Source const& source, MatrixLayout const& layout,
                                        Budget const& budget, Run& run);

MatrixTarget row_major(void* values, std::int64_t columns, DType dtype);

Tensor load_matrix(Source const& source, MatrixLayout const& layout, DType dtype,
                   std::string_view task, Run& run);

}  // namespace headrace
