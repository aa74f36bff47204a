#include "store/private_folder.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <atomic>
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

  /// For a forked child, or freeing what it has inherited would delete its parent's files.
  void cut_off() const {
    auto const nowhere = open("/dev/null", O_PATH | O_CLOEXEC);
    dup3(nowhere, descriptor_, O_CLOEXEC);
    close(nowhere);
  }

  [[nodiscard]] std::int64_t bytes() const {
    std::int64_t all = 0;
    std::error_code gone;
    for (auto const& entry : std::filesystem::directory_iterator{link(), gone}) {
      auto const size = entry.file_size(gone);
      if (!gone) all += static_cast<std::int64_t>(size);
    }
    return all;
  }

  /// After an ordinary exit nobody need wait for the sweeper.
  ~Folder() {
    std::error_code ignored;
    if (getpid() == process_) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] bool is_usable() const {
    return getpid() == process_ && access(path_.c_str(), F_OK) == 0;
  }
  [[nodiscard]] std::string link() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  std::string path_;
  int descriptor_ = -1;
  pid_t process_ = getpid();
};

struct Folders {
  std::mutex mutex;
  std::map<std::string, Folder> by_parent;
  std::int64_t prefixes = 0;
};

Folders& folders() {
  static Folders only;
  [[maybe_unused]] static int const watched =
      pthread_atfork([] { only.mutex.lock(); }, [] { only.mutex.unlock(); },
                     [] {
                       for (auto const& [parent, folder] : only.by_parent) folder.cut_off();
                       only.mutex.unlock();
                     });
  return only;
}

std::atomic<bool> is_in_use = false;

}  // namespace

std::string private_prefix(Ceilings const& ceilings) {
  auto const parent = prepare_spill_folder(ceilings);
  auto& [mutex, by_parent, prefixes] = folders();
  is_in_use = true;
  std::scoped_lock const lock{mutex};
  std::erase_if(by_parent, [](auto const& entry) { return !entry.second.is_usable(); });
  return by_parent.try_emplace(parent, parent).first->second.link() + "/" +
         std::to_string(++prefixes);
}

std::int64_t private_bytes() {
  if (!is_in_use) return 0;
  std::scoped_lock const lock{folders().mutex};
  std::int64_t bytes = 0;
  for (auto const& [parent, folder] : folders().by_parent) bytes += folder.bytes();
  return bytes;
}

}  // namespace headrace
