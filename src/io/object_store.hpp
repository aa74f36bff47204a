#pragma once

#include <string>
#include <vector>

#include "io/file.hpp"

namespace headrace {

/// Splits a URI. Its key is taken as it is, up to a `?` that starts Arrow's options.
Location locate_object(std::string const& uri);

/// The object itself, or those below the folder or pattern, in no order.
std::vector<Location> list_objects(Location const& location);

}  // namespace headrace
