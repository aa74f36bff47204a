#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

/// One way from storage to the device, and the columns that take it.
struct Route {
  std::string name;
  std::string reason;  ///< Why this is not the fastest route; empty if it is.
  std::vector<std::string> columns;
};

/// Wall time of the calling thread. Stages do not overlap, so they add up.
struct Stage {
  std::string name;
  double seconds = 0;
};

/// Where an XGBoost matrix went.
struct MatrixPlacement {
  bool external = false;  ///< Whether it is an ExtMemQuantileDMatrix.
  std::int64_t device_bytes = 0;
  std::int64_t outside_bytes = 0;  ///< In host memory for a GPU, and on disk for the CPU.
  std::string reason;
};

/// What one or more calls did.
struct Report {
  std::string device;
  std::vector<Route> routes;
  std::vector<Stage> stages;
  std::int64_t bytes_read = 0;
  std::int64_t bytes_kept = 0;       ///< Encoded pages held in the Store between passes.
  std::int64_t peak_bytes = 0;       ///< Headrace's own memory on the device, results included.
  std::int64_t peak_host_bytes = 0;  ///< Of the Store.
  std::int64_t peak_disk_bytes = 0;  ///< Of the Store.
  std::vector<MatrixPlacement> matrices;

  void add_route(Route const& route);
  void add_time(std::string_view stage, double seconds);
};

}  // namespace headrace
