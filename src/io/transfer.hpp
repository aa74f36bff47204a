#pragma once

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

}  // namespace headrace
