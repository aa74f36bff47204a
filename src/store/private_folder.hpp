#pragma once

#include <cstdint>
#include <string>

#include "store/ceilings.hpp"

namespace headrace {

/// The start of paths for another library that needs its spill files to have names. It is new each
/// time, plain ASCII, and leads into a folder inside the spill folder that only this user can enter
/// and that is removed when the process ends, however it ends. In a forked child it leads nowhere.
std::string private_prefix(Ceilings const& ceilings);

/// The size of all such files.
std::int64_t private_bytes();

}  // namespace headrace
