#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "headrace/device.hpp"

namespace headrace {

/// Frees about this much on a device. False if there is nothing left to free.
using Relief = bool (*)(Device device, std::int64_t bytes);

/// The Store offers its own once it holds anything.
void set_relief(Relief relief);

/// Calls `allocate` again after an OutOfMemoryError, for as long as something can be freed.
std::shared_ptr<void> allocate_with_relief(Device device, std::int64_t bytes,
                                           std::function<std::shared_ptr<void>()> const& allocate);

}  // namespace headrace
