#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace headrace {

struct Listing {
  std::vector<Location> files;
  /// The start that all their names share and that the caller spelt out, up to a slash.
  std::string root;
};

/// The files that these files, folders and glob patterns stand for, local or in object stores.
/// Folders and patterns give theirs sorted, without side files such as _SUCCESS or .crc.
Listing list_files(std::vector<std::string> const& paths);

}  // namespace headrace
