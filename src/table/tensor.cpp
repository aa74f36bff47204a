#include "headrace/tensor.hpp"

#include <functional>
#include <numeric>

#include "io/transfer.hpp"
#include "memory/buffer.hpp"

namespace headrace {

std::int64_t Tensor::bytes() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{dtype.bytes}, std::multiplies{});
}

Tensor Tensor::to_host() const {
  if (!device.is_cuda()) return *this;
  cuda::DeviceScope const scope{device};
  // Another library may have queued writes to memory that it was lent.
  cuda::synchronize_device();
  auto const host = Allocator{Device{}}.result(bytes());
  Transfer const transfer{.to = host.data(), .from = data.get(), .bytes = bytes()};
  ThreadPool pool{download_threads(), device};
  download({&transfer, 1}, device, pool);
  return {.data = host.memory, .shape = shape, .dtype = dtype, .device = {}};
}

}  // namespace headrace
