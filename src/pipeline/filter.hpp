#pragma once

#include <arrow/compute/expression.h>

#include <memory>

#include "pipeline/source.hpp"

namespace headrace {

/// The rows for which the condition is true. Its columns are read now, but for the parts that
/// their bounds rule out. `run` is on the CPU.
std::shared_ptr<Source const> filter_rows(std::shared_ptr<Source const> const& source,
                                          arrow::compute::Expression const& given, Run& run);

}  // namespace headrace
