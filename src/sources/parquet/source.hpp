#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/source.hpp"

namespace headrace::pq {

/// Reads the files' footers. Columns are matched by name, in the order of first appearance.
std::shared_ptr<Source const> open_files(std::vector<std::string> const& paths, Run& run);

}  // namespace headrace::pq
