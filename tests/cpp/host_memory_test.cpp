#include "memory/host_memory.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <string>

namespace headrace {
namespace {

class Machine : public testing::Test {
 protected:
  void SetUp() override { put("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n"); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void put(std::string const& path, std::string const& contents) const {
    create_directories((root / path).parent_path());
    std::ofstream{root / path} << contents;
  }

  std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("headrace-machine-" + std::to_string(getpid()));
};

TEST_F(Machine, WithoutALimitHasWhatTheKernelSays) {
  put("proc/self/cgroup", "0::/\n");
  put("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(available_host_bytes(root), 8000 * 1024);
}

TEST_F(Machine, HasTheLeastThatAnyGroupLeavesBesideItsCache) {
  put("proc/self/cgroup", "0::/pod/job\n");
  put("sys/fs/cgroup/pod/memory.max", "5000\n");
  put("sys/fs/cgroup/pod/memory.current", "4000\n");
  put("sys/fs/cgroup/pod/memory.stat", "anon 3000\ninactive_file 700\nactive_file 300\n");
  put("sys/fs/cgroup/pod/job/memory.max", "9000\n");
  EXPECT_EQ(available_host_bytes(root), 2000);
}

TEST_F(Machine, ReadsTheFirstVersionOfControlGroups) {
  put("proc/self/cgroup", "5:cpu:/docker/a\n4:memory:/docker/a\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  put("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
  EXPECT_EQ(available_host_bytes(root), 4500);
}

}  // namespace
}  // namespace headrace
