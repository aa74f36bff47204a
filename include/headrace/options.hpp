#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/device.hpp"
#include "headrace/report.hpp"

namespace headrace {

/// Called on the calling thread, at least ten times a second while it waits for data.
/// An exception from it stops the work and reaches the caller.
using ProgressCallback =
    std::function<void(std::string_view task, std::int64_t rows_done, std::int64_t rows)>;

/// How a call runs. None of it changes the result.
struct Options {
  Device device;
  /// Defaults to the cores that the process may use.
  std::optional<int> threads;
  /// Bytes of GPU memory for pages, batches and the Store; results are apart from it.
  /// Defaults to at most half of what is free.
  std::optional<std::int64_t> device_limit;
  /// The memory that one fragment may need before its row group is split.
  std::optional<std::int64_t> fragment_bytes;
  /// The size of the batches that XGBoost is given.
  std::optional<std::int64_t> batch_bytes;
  ProgressCallback on_progress;
  /// If set, the call adds what it did.
  Report* report = nullptr;
  /// Bytes of host memory for the Store, and for the CPU's pages and batches. By default the Store
  /// takes up to half of what the machine and the container leave.
  std::optional<std::int64_t> host_limit;
  /// Bytes of spill files. Defaults to what their file system has.
  std::optional<std::int64_t> disk_limit;
  /// Made when it is needed. Defaults to TMPDIR, or /tmp.
  std::string spill_dir;
};

}  // namespace headrace
