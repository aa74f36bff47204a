#pragma once

// For sources whose fragments are decoded on the host, or lie there decoded.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/memory_piece.hpp"
#include "pipeline/source.hpp"

namespace headrace {

/// Gives a fragment's columns. Any thread may call it, and several at once.
using ReadColumns = std::function<std::vector<ColumnRows>(std::size_t fragment, Run& run)>;

/// One thread reads each fragment and sends it on, so fragments should be a few megabytes.
/// With `in_place` the columns are on the run's device already.
std::unique_ptr<Plan const> plan_host_fragments(std::shared_ptr<arrow::Schema> schema,
                                                std::vector<Fragment> fragments, std::string route,
                                                ReadColumns read, bool in_place);

/// Rows of a column from host arrays, as the wanted type. Throws RowError.
ColumnRows conform_rows(arrow::ArrayVector const& arrays,
                        std::shared_ptr<arrow::DataType> const& wanted);

}  // namespace headrace
