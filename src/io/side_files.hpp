#pragma once

#include <filesystem>
#include <string>

namespace headrace {

/// What writers leave beside their data.
inline bool is_side_file(std::filesystem::path const& path) {
  auto const name = path.filename().string();
  // Spark reads a partition folder such as _day=3 too. Hadoop marks folders on S3 with a file.
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos) ||
         name.ends_with("_$folder$");
}

}  // namespace headrace
