#pragma once

#include "pipeline/source.hpp"

namespace headrace {

/// Those of the columns that are text, or dictionaries of text or integers, each with no values.
Categories categorical_columns(Source const& source, ColumnNames const& columns);

/// The same with their distinct values in ascending order. `run` is on the CPU.
Categories find_categories(Source const& source, ColumnNames const& columns, Run& run);

}  // namespace headrace
