#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace headrace {

/// Memory that goes back to the system when it is freed, in huge pages where it is large.
std::shared_ptr<void> allocate_pages(std::int64_t bytes);

/// Such pages with no owner, which `munmap` frees: new ones for null, or else the same in another
/// size and perhaps another place.
void* remap_pages(void* memory, std::int64_t old_bytes, std::int64_t bytes);

/// What this process could still take: the least that the machine and each control group around
/// the process leave. Cached files count as free.
std::int64_t available_host_bytes(std::filesystem::path const& root = "/");

}  // namespace headrace
