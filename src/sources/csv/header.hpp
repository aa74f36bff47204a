#pragma once

#include "headrace/scan.hpp"
#include "sources/csv/text_file.hpp"

namespace headrace::csv {

/// Sets the file's delimiter, its names, which are empty where the header has none, and where its
/// rows begin. Throws where the top of the file could mean several things.
void read_header(TextFile& file, CsvOptions const& options);

}  // namespace headrace::csv
