#include "io/object_store.hpp"

#include <arrow/filesystem/filesystem.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "core/status.hpp"
#include "core/text.hpp"
#include "io/side_files.hpp"

namespace headrace {
namespace {

using arrow::fs::FileType;

bool is_wanted(std::string const& path, std::string const& asked, bool is_pattern) {
  if (is_pattern && fnmatch(asked.c_str(), path.c_str(), FNM_PATHNAME | FNM_LEADING_DIR) != 0) {
    return false;
  }
  if (!is_pattern) refuse_table_log(std::filesystem::path{path}.parent_path());
  return !wildcard_matched_side_file(asked, path);
}

/// Unlike a wildcard, the `?` before options has a name and `=` after it, with no slash between.
std::size_t find_options(std::string const& uri) {
  auto const mark = uri.rfind('?');
  auto const next = uri.find_first_of("/=", mark);
  return next != std::string::npos && uri[next] == '=' ? mark : uri.size();
}

}  // namespace

Location locate_object(std::string const& uri, Stores& stores) {
  auto const scheme = uri.substr(0, uri.find("://") + 3);
  if (scheme != "s3://" && scheme != "gs://" && scheme != "gcs://") {
    throw UsageError{text(scheme, " cannot be read; give a local path, s3:// or gs://")};
  }
  auto const options_at = find_options(uri);
  auto const key_at = std::min(uri.find('/', scheme.size()), options_at);
  auto const authority = uri.substr(scheme.size(), key_at - scheme.size());
  auto path = authority.substr(authority.rfind('@') + 1) + uri.substr(key_at, options_at - key_at);
  while (path.ends_with('/')) path.pop_back();
  auto const address = scheme + authority + uri.substr(options_at);
  auto& store = stores[address];
  if (!store) {
    auto opened = arrow::fs::FileSystemFromUri(address);
    // Arrow's complaint about a URI quotes it, with any secret.
    if (authority.find(':') != std::string::npos &&
        opened.status().message().find(authority) != std::string::npos) {
      throw UsageError{text(scheme, "…: the URI is malformed; keys in it must be percent-encoded")};
    }
    store = unwrap(std::move(opened), scheme + path);
  }
  return {.name = scheme + path, .path = path, .store = store};
}

std::vector<Location> list_objects(Location const& location) {
  auto const own = unwrap(location.store->GetFileInfo(location.path), location.name);
  auto const type = own.type();
  // Some tools mark a folder with an empty object of its name.
  if (type == FileType::File && own.size() > 0) return {location};
  arrow::fs::FileSelector selector;
  selector.base_dir = location.path;
  selector.recursive = selector.allow_not_found = true;
  auto const wildcard = location.path.find_first_of("*?[");
  bool const is_pattern = type != FileType::Directory && wildcard != std::string::npos;
  if (is_pattern) selector.base_dir.resize(std::min(location.path.rfind('/', wildcard), wildcard));
  auto const scheme = location.name.substr(0, location.name.size() - location.path.size());
  std::vector<Location> objects;
  for (auto const& info : unwrap(location.store->GetFileInfo(selector), location.name)) {
    if (!info.IsFile() || !is_wanted(info.path(), location.path, is_pattern)) continue;
    objects.push_back({.name = scheme + info.path(), .path = info.path(), .store = location.store});
  }
  if (objects.empty() && type == FileType::File) return {location};
  return objects;
}

}  // namespace headrace
