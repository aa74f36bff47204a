#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/thread_pool.hpp"
#include "headrace/device.hpp"

namespace headrace {

struct Transfer {
  void* to = nullptr;
  void const* from = nullptr;
  std::int64_t bytes = 0;
};

/// Copies between ordinary host memory and a GPU, through the pinned ring of each thread.
void upload(std::span<Transfer const> transfers, Device device, ThreadPool& pool);
void download(std::span<Transfer const> transfers, Device device, ThreadPool& pool);

/// For a download outside any run: enough for the link, since each thread pins a ring for good.
inline int download_threads() { return std::min(usable_cores(), 8); }

}  // namespace headrace
