#pragma once

#include <string>

#include "store/ceilings.hpp"

namespace headrace {

/// A path for another library that needs its spill files to have names. It leads into a folder
/// inside the spill folder that only this user can enter, and that is removed when the process
/// ends, however it ends. The path is plain ASCII.
std::string private_folder(Ceilings const& ceilings);

}  // namespace headrace
