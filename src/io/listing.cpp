#include "io/listing.hpp"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

bool is_side_file(fs::path const& path) {
  auto const name = path.filename().string();
  // Spark reads a partition folder such as _day=3 too.
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

void add_tree(fs::path const& path, std::vector<std::string>& files) {
  if (!fs::is_directory(path)) {
    files.push_back(fs::absolute(path).string());
    return;
  }
  for (auto const& entry : fs::directory_iterator{path}) {
    if (!is_side_file(entry.path())) add_tree(entry.path(), files);
  }
}

/// A link such as `latest` leads to a folder that is listed under its own name too.
void drop_second_sightings(std::vector<std::string>& files) {
  std::map<fs::path, fs::path> real_folders;
  std::set<fs::path> seen;
  std::erase_if(files, [&](fs::path const& file) {
    auto& folder = real_folders[file.parent_path()];
    if (folder.empty()) folder = fs::canonical(file.parent_path());
    return !seen.insert(folder / file.filename()).second;
  });
}

void add_matches(std::string const& pattern, std::vector<std::string>& files) {
  if (pattern.find("**") != std::string::npos) {
    throw UsageError{text(pattern, ": ** is not supported; name the folder to read all below it")};
  }
  glob_t matches{};
  std::unique_ptr<glob_t, decltype(&globfree)> const cleanup{&matches, globfree};
  auto const is_fatal = [](char const*, int error) {
    return error != ENOENT && error != ENOTDIR ? 1 : 0;
  };
  auto const status = glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &matches);
  if (status != 0 && status != GLOB_NOMATCH) {
    throw DataError{text(pattern, ": a folder that it covers cannot be listed")};
  }
  bool const wants_side_files = is_side_file(pattern);
  for (std::size_t i = 0; i < matches.gl_pathc; ++i) {
    fs::path const match = matches.gl_pathv[i];
    if (wants_side_files || !is_side_file(match)) add_tree(match, files);
  }
}

std::vector<std::string> expand(std::string const& path) try {
  std::vector<std::string> files;
  if (fs::exists(path)) {
    add_tree(path, files);
    if (files.empty()) throw DataError{text(path, ": the folder has no data files")};
  } else if (path.find("://") != std::string::npos) {
    throw UsageError{text(path, ": only local paths can be read")};
  } else {
    add_matches(path, files);
    if (files.empty()) throw DataError{text(path, ": no file or folder matches this")};
  }
  std::ranges::sort(files);
  drop_second_sightings(files);
  return files;
} catch (fs::filesystem_error const& error) {
  throw DataError{text(error.path1().string(), ": ", error.code().message())};
}

}  // namespace

std::vector<std::string> list_files(std::vector<std::string> const& paths) {
  if (paths.empty()) throw UsageError{"the list of paths is empty"};
  std::vector<std::string> files;
  for (auto const& path : paths) std::ranges::move(expand(path), std::back_inserter(files));
  return files;
}

}  // namespace headrace
