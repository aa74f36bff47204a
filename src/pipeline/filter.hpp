#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <memory>

#include "pipeline/source.hpp"

namespace headrace {

/// The columns that a condition reads, each once.
ColumnNames columns_in(arrow::compute::Expression const& condition);

/// A bit for each row, set where the condition is true. Throws if it does not fit the columns.
std::shared_ptr<arrow::Buffer> evaluate(arrow::compute::Expression const& condition,
                                        arrow::RecordBatch const& rows);

/// The rows for which the condition is true. Its columns are read now, but for the parts that
/// their bounds rule out. `run` is on the CPU.
std::shared_ptr<Source const> filter_rows(std::shared_ptr<Source const> const& source,
                                          arrow::compute::Expression const& condition, Run& run);

}  // namespace headrace
