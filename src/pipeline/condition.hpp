#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "headrace/dataset.hpp"

namespace headrace {

/// The columns that a condition reads, each once.
ColumnNames columns_in(arrow::compute::Expression const& condition);

/// Arrow refuses some comparisons whose meaning is plain, such as a decimal with 1 or a date with
/// its text. Where it would, the value gets the column's type, if that holds it exactly.
arrow::compute::Expression fit_values(arrow::compute::Expression const& condition,
                                      arrow::Schema const& schema);

/// A bit for each row, set where the condition is true. Throws if it does not fit the columns.
std::shared_ptr<arrow::Buffer> evaluate(arrow::compute::Expression const& condition,
                                        arrow::RecordBatch const& rows);

}  // namespace headrace
