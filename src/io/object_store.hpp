#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace headrace {

/// By bucket, keys and options. Each has its own client and connections, so URIs share them.
using Stores = std::map<std::string, std::shared_ptr<arrow::fs::FileSystem>>;

/// Splits a URI. Its key is taken as it is, up to a `?` that starts Arrow's options.
Location locate_object(std::string const& uri, Stores& stores);

/// The object itself, or those below the folder or pattern, in no order.
std::vector<Location> list_objects(Location const& location);

}  // namespace headrace
