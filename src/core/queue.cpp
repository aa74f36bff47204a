#include "core/queue.hpp"

#include <cstring>

#include "core/recycler.hpp"

namespace headrace {
namespace {

struct SpareStream {
  cuda::Stream stream = cuda::create_stream();
};

}  // namespace

Queue::Queue(Device device) : device_{device} {
  if (!device.is_cuda()) return;
  auto const spare = borrow<SpareStream>(device);
  stream_ = spare->stream;
  loan_ = spare;
}

void Queue::copy_async(void* to, void const* from, std::int64_t bytes) const {
  if (bytes == 0) return;
  if (device_.is_cuda()) {
    cuda::copy_async(to, from, bytes, stream_);
  } else {
    std::memcpy(to, from, bytes);
  }
}

void Queue::fill_async(void* to, std::uint8_t value, std::int64_t bytes) const {
  if (bytes == 0) return;
  if (device_.is_cuda()) {
    cuda::fill_async(to, value, bytes, stream_);
  } else {
    std::memset(to, value, bytes);
  }
}

void Queue::synchronize() const {
  if (device_.is_cuda()) cuda::synchronize(stream_);
}

void Queue::read(void* to, void const* from, std::int64_t bytes) const {
  synchronize();
  copy_async(to, from, bytes);
  synchronize();
}

}  // namespace headrace
