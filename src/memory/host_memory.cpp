#include "memory/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr auto unlimited = std::numeric_limits<std::int64_t>::max();

/// The number after `key` at the start of a line, or without a key the file's first word.
std::optional<std::int64_t> read_number(fs::path const& path, std::string const& key = {}) {
  std::ifstream file{path};
  for (std::string word; !key.empty() && file >> word && word != key;) {
    file.ignore(unlimited, '\n');
  }
  std::int64_t number = 0;
  return file >> number ? std::optional{number} : std::nullopt;
}

/// The names that one version of control groups has for things.
struct GroupFiles {
  char const* entry;  ///< In /proc/self/cgroup.
  char const* mount;
  char const* limit;
  char const* usage;
  char const* prefix;  ///< Of the totals in memory.stat.
};

std::int64_t left_in_group(fs::path const& group, GroupFiles const& files) {
  auto const limit = read_number(group / files.limit);
  if (!limit) return unlimited;
  auto used = read_number(group / files.usage).value_or(0);
  for (auto const* cache : {"active_file", "inactive_file"}) {
    used -= read_number(group / "memory.stat", text(files.prefix, cache)).value_or(0);
  }
  return *limit - std::max<std::int64_t>(used, 0);
}

/// From the top, since a container may see its own group there and its host's name for it.
std::int64_t left_in_groups(fs::path const& root, GroupFiles const& files) {
  std::ifstream entries{root / "proc/self/cgroup"};
  std::string const entry = files.entry;
  for (std::string line; std::getline(entries, line);) {
    auto const at = line.find(entry);
    if (at == std::string::npos) continue;
    auto group = root / files.mount;
    auto left = left_in_group(group, files);
    for (auto const& name : fs::path{line.substr(at + entry.size())}) {
      left = std::min(left, left_in_group(group /= name, files));
    }
    return left;
  }
  return unlimited;
}

}  // namespace

void* remap_pages(void* memory, std::int64_t old_bytes, std::int64_t bytes) {
  memory = memory != nullptr
               ? mremap(memory, old_bytes, bytes, MREMAP_MAYMOVE)
               : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw OutOfMemoryError{text("out of host memory: ", in_megabytes(bytes - old_bytes),
                                " more are needed; load fewer columns or files")};
  }
  // First touches of 4 KiB pages would cost more than decoding into them.
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

std::shared_ptr<void> allocate_pages(std::int64_t bytes) {
  return {remap_pages(nullptr, 0, bytes), [bytes](void* freed) { munmap(freed, bytes); }};
}

std::int64_t available_host_bytes(fs::path const& root) {
  constexpr GroupFiles unified{"0::/", "sys/fs/cgroup", "memory.max", "memory.current", ""};
  constexpr GroupFiles legacy{":memory:/", "sys/fs/cgroup/memory", "memory.limit_in_bytes",
                              "memory.usage_in_bytes", "total_"};
  constexpr std::int64_t kibibyte = 1024;
  constexpr std::int64_t if_unknown = std::int64_t{1} << 37;
  auto const machine =
      read_number(root / "proc/meminfo", "MemAvailable:").value_or(if_unknown) * kibibyte;
  return std::max<std::int64_t>(
      std::min({machine, left_in_groups(root, unified), left_in_groups(root, legacy)}), 0);
}

}  // namespace headrace
