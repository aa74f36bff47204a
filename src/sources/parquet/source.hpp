#pragma once

#include <memory>

#include "sources/file_source.hpp"
#include "sources/partitions.hpp"

namespace headrace::pq {

/// Reads the files' footers. Columns are matched by name, in the order of first appearance.
std::shared_ptr<FileSource const> open_files(PartitionedFiles const& files, Run& run);

}  // namespace headrace::pq
