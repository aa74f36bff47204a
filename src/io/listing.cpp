#include "io/listing.hpp"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "io/object_store.hpp"
#include "io/side_files.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

void add_tree(fs::path const& path, std::vector<std::string>& files) {
  if (!fs::is_directory(path)) {
    files.push_back(fs::absolute(path).string());
    return;
  }
  for (auto const& entry : fs::directory_iterator{path}) {
    refuse_table_log(entry.path());
    if (!is_side_file(entry.path())) add_tree(entry.path(), files);
  }
}

/// A link such as `latest` leads to a folder that is listed under its own name too.
void drop_second_sightings(std::vector<std::string>& files) {
  // For each real folder, the way to it through the fewest links, whose names say the most.
  std::map<fs::path, std::pair<int, fs::path>> ways;
  std::map<fs::path, fs::path> real_folders;
  for (fs::path const file : files) {
    auto const folder = file.parent_path();
    if (real_folders.contains(folder)) continue;
    std::pair way{0, folder};
    for (auto above = folder; above.has_relative_path(); above = above.parent_path()) {
      way.first += static_cast<int>(fs::is_symlink(above));
    }
    auto& best = ways.try_emplace(real_folders[folder] = fs::canonical(folder), way).first->second;
    best = std::min(best, way);
  }
  std::erase_if(files, [&](fs::path const& file) {
    return ways[real_folders[file.parent_path()]].second != file.parent_path();
  });
}

void add_matches(std::string const& pattern, std::vector<std::string>& files) {
  glob_t matches{};
  std::unique_ptr<glob_t, decltype(&globfree)> const cleanup{&matches, globfree};
  auto const is_fatal = [](char const*, int error) {
    return error != ENOENT && error != ENOTDIR ? 1 : 0;
  };
  auto const status = glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &matches);
  if (status != 0 && status != GLOB_NOMATCH) {
    throw DataError{text(pattern, ": a folder that it covers cannot be listed")};
  }
  for (std::size_t i = 0; i < matches.gl_pathc; ++i) {
    if (!wildcard_matched_side_file(pattern, matches.gl_pathv[i])) {
      add_tree(matches.gl_pathv[i], files);
    }
  }
}

/// The folder that a file, a folder or a pattern lies in or is, with a slash.
std::string root_of(std::string name, std::vector<Location> const& files) {
  if (!name.ends_with('/') && files.front().name.starts_with(name + "/")) return name + "/";
  bool const is_literal = files.front().name.starts_with(name);
  name.resize(name.rfind('/', is_literal ? name.size() : name.find_first_of("*?[")) + 1);
  return name;
}

void refuse_double_star(std::string const& name) {
  if (name.find("**") == std::string::npos) return;
  throw UsageError{text(name, ": ** is not supported; name the folder to read all below it")};
}

Listing expand_local(std::string const& path) try {
  std::vector<std::string> names;
  if (fs::exists(path)) {
    add_tree(path, names);
    if (names.empty()) throw DataError{text(path, ": the folder has no data files")};
  } else {
    refuse_double_star(path);
    add_matches(path, names);
    if (names.empty()) throw DataError{text(path, ": no file or folder matches this")};
  }
  std::ranges::sort(names);
  drop_second_sightings(names);
  std::vector<Location> files;
  files.reserve(names.size());
  for (auto const& name : names) files.push_back({.name = name, .path = name, .store = nullptr});
  return {.files = files, .root = root_of(fs::absolute(path).string(), files)};
} catch (fs::filesystem_error const& error) {
  throw DataError{text(error.path1().string(), ": ", error.code().message())};
}

Listing expand_remote(std::string const& uri, Stores& stores) {
  auto const location = locate_object(uri, stores);
  refuse_double_star(location.name);
  auto files = list_objects(location);
  if (files.empty()) throw DataError{text(location.name, ": no object or folder matches this")};
  std::ranges::sort(files, {}, &Location::name);
  return {.files = files, .root = root_of(location.name, files)};
}

void keep_shared_folders(std::string& root, std::string const& other) {
  auto const shared = std::ranges::mismatch(root, other).in1 - root.begin();
  root.resize(root.substr(0, shared).rfind('/') + 1);
}

}  // namespace

Listing list_files(std::vector<std::string> const& paths) {
  if (paths.empty()) throw UsageError{"the list of paths is empty"};
  Listing all;
  Stores stores;
  for (auto const& path : paths) {
    std::error_code absent;
    bool const is_uri = path.find("://") != std::string::npos && !fs::exists(path, absent);
    auto const own = is_uri ? expand_remote(path, stores) : expand_local(path);
    if (all.files.empty()) all.root = own.root;
    keep_shared_folders(all.root, own.root);
    for (auto const& file : own.files) keep_shared_folders(all.root, file.name);
    all.files.insert(all.files.end(), own.files.begin(), own.files.end());
  }
  return all;
}

}  // namespace headrace
