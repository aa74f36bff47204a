#pragma once

#include <memory>

#include "pipeline/source.hpp"
#include "sources/partitions.hpp"

namespace headrace::pq {

/// Reads the files' footers. Columns are matched by name, in the order of first appearance.
std::shared_ptr<Source const> open_files(PartitionedFiles const& files, Run& run);

}  // namespace headrace::pq
