#pragma once

#include <map>
#include <span>
#include <string>

#include "pipeline/run.hpp"
#include "sources/csv/profile.hpp"

namespace headrace::csv {

using Profiles = std::map<std::string, Profile>;

/// Cuts the files, whose headers have been read, into blocks, counts their rows, and profiles
/// their columns by name.
Profiles survey(std::span<TextFile> files, CsvOptions const& options, Run& run);

}  // namespace headrace::csv
