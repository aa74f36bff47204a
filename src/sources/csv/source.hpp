#pragma once

#include <memory>
#include <string>

#include "headrace/scan.hpp"
#include "sources/file_source.hpp"
#include "sources/partitions.hpp"

namespace headrace::csv {

/// .csv, .tsv or .tab in any case, and perhaps that of a compression after it.
bool has_extension(std::string const& name);

/// Reads the files once, to count their rows and find types that hold for all.
std::shared_ptr<FileSource const> open_files(PartitionedFiles const& files,
                                             CsvOptions const& options, Run& run);

}  // namespace headrace::csv
