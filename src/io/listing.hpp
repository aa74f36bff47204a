#pragma once

#include <string>
#include <vector>

namespace headrace {

/// The absolute paths of the files that these files, folders and glob patterns stand for.
/// Folders and patterns give theirs sorted, without side files such as _SUCCESS or .crc.
std::vector<std::string> list_files(std::vector<std::string> const& paths);

}  // namespace headrace
