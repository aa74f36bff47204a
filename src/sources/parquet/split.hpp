#pragma once

#include <cstdint>
#include <vector>

#include "core/thread_pool.hpp"
#include "sources/parquet/fragment_plan.hpp"

namespace headrace::pq {

/// Cuts a row group into row ranges if it needs more than `most_bytes`, or if its columns are
/// too long to keep all threads busy. One with a column that Arrow decodes stays whole.
std::vector<FragmentPlan> split_row_group(FragmentPlan whole, std::int64_t most_bytes,
                                          ThreadPool& pool);

}  // namespace headrace::pq
