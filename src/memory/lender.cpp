#include "memory/lender.hpp"

#include <algorithm>
#include <utility>

#include "core/cleanup.hpp"

namespace headrace {

Buffer Lender::allocate(std::int64_t bytes) {
  return carve(rest_, bytes,
               [this](std::int64_t least) { return next_slab(std::max(least, slab_bytes_)); });
}

Buffer Lender::next_slab(std::int64_t bytes) {
  constexpr std::size_t most_idle = 4;
  Buffer slab;
  std::vector<Buffer> unwanted;
  {
    std::scoped_lock const lock{returned_->mutex};
    auto& slabs = returned_->slabs;
    while (!slabs.empty() && (slabs.size() > most_idle || slabs.back().size < bytes)) {
      unwanted.push_back(std::move(slabs.back()));
      slabs.pop_back();
    }
    if (!slabs.empty()) {
      slab = std::move(slabs.back());
      slabs.pop_back();
    }
  }
  if (!slab.memory) {
    slab = Allocator{device_}.result(bytes);
  } else if (device_.is_cuda()) {
    cuda::synchronize_device();
  }
  auto give_back = [slab, home = std::weak_ptr{returned_}](void*) {
    if (auto const returned = home.lock()) {
      std::scoped_lock const lock{returned->mutex};
      ignoring_failure([&] { returned->slabs.push_back(slab); });
    }
  };
  return {.memory = {slab.data(), std::move(give_back)}, .size = slab.size};
}

}  // namespace headrace
