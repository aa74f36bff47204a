#pragma once

#include <memory>
#include <span>

#include "pipeline/source.hpp"
#include "sources/parquet/footer.hpp"

namespace headrace::pq {

/// The footers must outlive the plan.
std::unique_ptr<Plan const> plan_files(std::span<Footer const> footers,
                                       std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                       Run& run);

}  // namespace headrace::pq
