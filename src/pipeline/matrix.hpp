#pragma once

#include <memory>
#include <string>

#include "headrace/dataset.hpp"
#include "pipeline/run.hpp"
#include "pipeline/source.hpp"

namespace headrace {

std::shared_ptr<arrow::Schema> select_fields(Source const& source, ColumnNames const& columns,
                                             Form form);

/// The columns' schema, or an error naming those that cannot be part of a matrix.
std::shared_ptr<arrow::Schema> matrix_schema(Dataset const& data, ColumnNames const& columns);

/// Plans the reading, and puts its routes in the report.
std::unique_ptr<Plan const> make_plan(Dataset const& data, std::shared_ptr<arrow::Schema> schema,
                                      Form form, Budget const& budget, Run& run);

Tensor load_matrix(Dataset const& data, ColumnNames const& columns, DType dtype,
                   std::string const& task, Run& run);

}  // namespace headrace
