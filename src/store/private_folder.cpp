#include "store/private_folder.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "store/spill_file.hpp"

namespace headrace {
namespace {

/// Starts a shell that waits for the end of a pipe which only this process holds, and then removes
/// the folder. It has its own session, so that it outlives a signal to the process group.
int start_sweeper(std::string folder) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return errno;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  std::string name = "headrace-sweeper";
  std::string flag = "-c";
  std::string script = R"(trap '' HUP INT TERM; read -r end; command -p rm -rf -- "$1")";
  std::array<char*, 6> arguments{name.data(), flag.data(),   script.data(),
                                 name.data(), folder.data(), nullptr};
  auto const error =
      posix_spawn(nullptr, "/bin/sh", &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[0]);
  if (error != 0) close(ends[1]);
  return error;
}

class Folder {
 public:
  explicit Folder(std::string const& parent)
      : path_{std::filesystem::absolute(parent) / "headrace-XXXXXX"} {
    bool const made = mkdtemp(path_.data()) != nullptr;
    if (made) descriptor_ = open(path_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    auto const error = descriptor_ < 0 ? errno : start_sweeper(path_);
    if (error == 0) return;
    if (descriptor_ >= 0) close(descriptor_);
    if (made) rmdir(path_.c_str());
    throw SpillError{text("the spill folder ", parent, " cannot be used (",
                          std::generic_category().message(error),
                          "); choose another with spill_dir")};
  }

  Folder(Folder const&) = delete;
  Folder& operator=(Folder const&) = delete;

  /// After an ordinary exit nobody need wait for the sweeper.
  ~Folder() {
    std::error_code ignored;
    if (getpid() == process_) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] bool exists() const { return access(path_.c_str(), F_OK) == 0; }
  [[nodiscard]] std::string link() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  std::string path_;
  int descriptor_ = -1;
  pid_t process_ = getpid();
};

}  // namespace

std::string private_folder(Ceilings const& ceilings) {
  static std::mutex mutex;
  static std::map<std::string, Folder> folders;
  auto const parent = prepare_spill_folder(ceilings);
  std::scoped_lock const lock{mutex};
  if (auto const known = folders.find(parent); known != folders.end() && !known->second.exists()) {
    folders.erase(known);
  }
  return folders.try_emplace(parent, parent).first->second.link();
}

}  // namespace headrace
