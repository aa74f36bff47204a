#pragma once

// The CUDA runtime as plain functions that throw. Callers need no CUDA header, and a build
// without nvcc links no_cuda.cpp in their place.

#include <cstdint>
#include <memory>
#include <string>

#include "headrace/device.hpp"

struct CUstream_st;
struct CUevent_st;

namespace headrace::cuda {

using Stream = CUstream_st*;
using Event = std::shared_ptr<CUevent_st>;

struct Census {
  int usable_devices = 0;
  bool driver_found = false;
  std::string problem;  ///< Why no device is usable.
};

Census take_census();
int current_device();
void set_device(int ordinal);
/// Whether this build has kernels that the current device can run; throws if not.
void check_kernels_load();
std::int64_t free_bytes();

Stream create_stream();
/// Where XGBoost queues its work.
Stream thread_default_stream();
void synchronize(Stream stream);
void synchronize_device();
/// What this thread has freed to CUDA's pool, unless the pool is set to keep it.
void release_pooled_memory();

Event create_event();
void record(Event const& event, Stream stream);
void synchronize(Event const& event);
void wait_async(Stream stream, Event const& event);

/// Either side may be host or device memory.
void copy_async(void* to, void const* from, std::int64_t bytes, Stream stream);
void fill_async(void* to, std::uint8_t value, std::int64_t bytes, Stream stream);

/// Throws for a status other than cudaSuccess.
void check(int status, char const* action);

/// Makes a device current on this thread, and puts the caller's back afterwards.
class DeviceScope {
 public:
  explicit DeviceScope(Device device);
  DeviceScope(DeviceScope const&) = delete;
  DeviceScope& operator=(DeviceScope const&) = delete;
  ~DeviceScope();

 private:
  int previous_ = -1;
};

}  // namespace headrace::cuda
