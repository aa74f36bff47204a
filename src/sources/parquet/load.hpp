#pragma once

#include <memory>

#include "pipeline/source.hpp"
#include "sources/parquet/fragment_plan.hpp"

namespace headrace::pq {

/// The plan must outlive the load and its piece.
std::unique_ptr<Load> load_fragment(FragmentPlan const& plan, Run& run);

}  // namespace headrace::pq
