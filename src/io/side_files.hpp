#pragma once

#include <filesystem>
#include <string>

#include "headrace/error.hpp"

namespace headrace {

/// What writers leave beside their data.
inline bool is_side_file(std::filesystem::path const& path) {
  auto const name = path.filename().string();
  // Spark reads a partition folder such as _day=3 too. Hadoop marks folders on S3 with a file.
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos) ||
         name.ends_with("_$folder$");
}

/// Whether some part of the path is a side file, other than where the pattern spells one out.
inline bool wildcard_matched_side_file(std::filesystem::path const& pattern,
                                       std::filesystem::path const& path) {
  auto asked = pattern.begin();
  for (auto const& part : path) {
    bool const has_ended = asked == pattern.end();
    if (is_side_file(part) && (has_ended || !is_side_file(*asked))) return true;
    if (!has_ended) ++asked;
  }
  return false;
}

/// Such a folder keeps files whose rows have been deleted or rewritten.
inline void refuse_table_log(std::filesystem::path const& path) {
  if (path.filename() != "_delta_log" && path.filename() != ".hoodie") return;
  throw DataError{path.parent_path().string() +
                  ": this is a Delta or Hudi table, whose log Headrace does not read; give the " +
                  "list of its current files, or an Arrow stream from its own library"};
}

}  // namespace headrace
