#pragma once

#include <cstdint>
#include <vector>

#include "core/thread_pool.hpp"
#include "sources/parquet/fragment_plan.hpp"

namespace headrace::pq {

/// Cuts a row group into row ranges if it exceeds the budget, or if its columns are too long to
/// keep all threads busy. One with a column that Arrow decodes stays whole.
std::vector<FragmentPlan> split_row_group(FragmentPlan whole, Budget const& budget,
                                          ThreadPool& pool);

/// The length of the row group's parts: its own, unless it is long and can be cut whichever of its
/// columns are chosen.
std::int64_t part_rows(Footer const& footer, int row_group);

}  // namespace headrace::pq
