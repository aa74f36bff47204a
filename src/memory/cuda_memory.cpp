#include "memory/cuda_memory.hpp"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include "core/cleanup.hpp"
#include "core/team.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace::cuda {
namespace {

[[noreturn]] void throw_out_of_memory(Device device, std::int64_t bytes) {
  throw OutOfMemoryError{text("out of memory on ", device.name(), ": ", in_megabytes(bytes),
                              " more are needed and ", in_megabytes(free_bytes()),
                              " are free; load fewer columns or files, or use the CPU")};
}

/// Looked up at run time, so that the library loads where there is no driver.
template <class Function>
Function* driver_function(char const* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault),
        "find a driver function");
  if (function == nullptr) throw DeviceError{text("the NVIDIA driver lacks ", name)};
  return reinterpret_cast<Function*>(function);
}

#define HEADRACE_DRIVER_FUNCTION(name) \
  decltype(&::name) name = driver_function<decltype(::name)>(#name)

struct Driver {
  HEADRACE_DRIVER_FUNCTION(cuDeviceGetAttribute);
  HEADRACE_DRIVER_FUNCTION(cuMemGetAllocationGranularity);
  HEADRACE_DRIVER_FUNCTION(cuMemCreate);
  HEADRACE_DRIVER_FUNCTION(cuMemAddressReserve);
  HEADRACE_DRIVER_FUNCTION(cuMemMap);
  HEADRACE_DRIVER_FUNCTION(cuMemSetAccess);
  HEADRACE_DRIVER_FUNCTION(cuMemUnmap);
  HEADRACE_DRIVER_FUNCTION(cuMemAddressFree);
  HEADRACE_DRIVER_FUNCTION(cuMemRelease);
};

Driver const& driver() {
  static Driver const functions;
  return functions;
}

class Mapping {
 public:
  explicit Mapping(Device device) : device_{device} {}
  Mapping(Mapping const&) = delete;
  Mapping& operator=(Mapping const&) = delete;

  ~Mapping() {
    ignoring_failure([this] {
      DeviceScope const scope{device_};
      cudaDeviceSynchronize();
      if (mapped_) driver().cuMemUnmap(address_, size_);
      if (address_ != 0) driver().cuMemAddressFree(address_, size_);
      if (handle_ != 0) driver().cuMemRelease(handle_);
    });
  }

  /// Apart from the constructor, so that the destructor undoes a failure half way.
  void* allocate(std::int64_t bytes) {
    auto const& api = driver();
    // The driver's error codes are the runtime's.
    auto const must = [](CUresult result) { check(result, "map GPU memory"); };

    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device_.ordinal()};
    int exportable = 0;
    must(api.cuDeviceGetAttribute(&exportable,
                                  CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED,
                                  device_.ordinal()));
    if (exportable != 0) properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

    std::size_t granularity = 0;
    must(api.cuMemGetAllocationGranularity(&granularity, &properties,
                                           CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
    size_ = round_up<std::size_t>(bytes, granularity);
    auto const created = api.cuMemCreate(&handle_, size_, &properties, 0);
    if (created == CUDA_ERROR_OUT_OF_MEMORY) throw_out_of_memory(device_, bytes);
    must(created);
    must(api.cuMemAddressReserve(&address_, size_, 0, 0, 0));
    must(api.cuMemMap(address_, size_, 0, handle_, 0));
    mapped_ = true;
    CUmemAccessDesc const access{.location = properties.location,
                                 .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    must(api.cuMemSetAccess(address_, size_, &access, 1));
    return reinterpret_cast<void*>(address_);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  Device device_;
  CUmemGenericAllocationHandle handle_ = 0;
  CUdeviceptr address_ = 0;
  std::size_t size_ = 0;
  bool mapped_ = false;
};

}  // namespace

std::uint8_t* allocate_pinned(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocDefault), "pin host memory");
  return static_cast<std::uint8_t*>(memory);
}

std::shared_ptr<void> pin(std::shared_ptr<void> const& pages, std::int64_t bytes) {
  // Or a fork would copy them all at once.
  madvise(pages.get(), bytes, MADV_DONTFORK);
  check(cudaHostRegister(pages.get(), bytes, cudaHostRegisterPortable), "pin host memory");
  return {pages.get(), [pages](void* pinned) { cudaHostUnregister(pinned); }};
}

std::shared_ptr<void> allocate(Device device, std::int64_t bytes) {
  void* memory = nullptr;
  auto const status = cudaMalloc(&memory, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw_out_of_memory(device, bytes);
  }
  check(status, "allocate memory");
  return {memory, cudaFree};
}

std::shared_ptr<void> allocate_shareable(Device device, std::int64_t bytes) {
  auto const mapping = std::make_shared<Mapping>(device);
  return {mapping, mapping->allocate(bytes)};
}

}  // namespace headrace::cuda
