#include "core/cuda.hpp"

#include <cuda_runtime_api.h>

#include <chrono>
#include <thread>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace::cuda {

void check(int status, char const* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next kernel launch would be blamed for it.
  auto const error = static_cast<cudaError_t>(status);
  auto const message = text("CUDA could not ", action, ": ", cudaGetErrorString(error));
  if (error == cudaErrorMemoryAllocation) throw OutOfMemoryError{message};
  throw DeviceError{message};
}

Census take_census() {
  Census census;
  int driver_version = 0;
  cudaDriverGetVersion(&driver_version);
  auto const status = cudaGetDeviceCount(&census.usable_devices);
  if (status == cudaSuccess) return census;
  cudaGetLastError();
  bool const driver_found =
      driver_version > 0 && status != cudaErrorNoDevice && status != cudaErrorStubLibrary;
  return {.usable_devices = 0,
          .driver_found = driver_found,
          .problem = driver_version > 0 ? cudaGetErrorString(status)
                                        : "the NVIDIA driver library (libcuda.so.1) was not found"};
}

int current_device() {
  int ordinal = 0;
  check(cudaGetDevice(&ordinal), "name the current device");
  return ordinal;
}

void set_device(int ordinal) { check(cudaSetDevice(ordinal), "open the GPU"); }

std::int64_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "measure free memory");
  return static_cast<std::int64_t>(free);
}

Stream create_stream() {
  Stream stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return stream;
}

Stream thread_default_stream() { return cudaStreamPerThread; }

void synchronize(Stream stream) {
  // cudaStreamSynchronize would spin on a core that a reading thread needs.
  using namespace std::chrono_literals;
  auto const spin_until = std::chrono::steady_clock::now() + 100us;
  auto status = cudaStreamQuery(stream);
  for (; status == cudaErrorNotReady; status = cudaStreamQuery(stream)) {
    if (std::chrono::steady_clock::now() > spin_until) std::this_thread::sleep_for(50us);
  }
  check(status, "finish its work");
}

void synchronize_device() { check(cudaDeviceSynchronize(), "finish its work"); }

void release_pooled_memory() { check(cudaStreamSynchronize(cudaStreamPerThread), "free memory"); }

Event create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
  return {event, cudaEventDestroy};
}

void record(Event const& event, Stream stream) {
  check(cudaEventRecord(event.get(), stream), "record an event");
}

void synchronize(Event const& event) {
  check(cudaEventSynchronize(event.get()), "finish its work");
}

void wait_async(Stream stream, Event const& event) {
  check(cudaStreamWaitEvent(stream, event.get()), "order two streams");
}

void copy_async(void* to, void const* from, std::int64_t bytes, Stream stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copy memory");
}

void fill_async(void* to, std::uint8_t value, std::int64_t bytes, Stream stream) {
  check(cudaMemsetAsync(to, value, bytes, stream), "fill memory");
}

}  // namespace headrace::cuda
