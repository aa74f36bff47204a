#include "table/arrow_buffer.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/device.h>

#include <utility>
#include <vector>

#include "core/team.hpp"
#include "io/transfer.hpp"

namespace headrace {
namespace {

/// pyarrow's wheels lack Arrow's CUDA library. Exporting needs only a device's type and number.
class GpuMemory final : public arrow::MemoryManager {
 public:
  explicit GpuMemory(std::shared_ptr<arrow::Device> const& device) : MemoryManager{device} {}

  arrow::Result<std::shared_ptr<arrow::io::RandomAccessFile>> GetBufferReader(
      std::shared_ptr<arrow::Buffer> /*buffer*/) override {
    return refusal();
  }
  arrow::Result<std::shared_ptr<arrow::io::OutputStream>> GetBufferWriter(
      std::shared_ptr<arrow::Buffer> /*buffer*/) override {
    return refusal();
  }
  arrow::Result<std::unique_ptr<arrow::Buffer>> AllocateBuffer(std::int64_t /*size*/) override {
    return refusal();
  }

 private:
  static arrow::Status refusal() {
    return arrow::Status::NotImplemented("this is GPU memory: call to_host() first");
  }
};

class Gpu final : public arrow::Device {
 public:
  explicit Gpu(headrace::Device device) : device_{device} {}

  [[nodiscard]] char const* type_name() const override { return "headrace::Gpu"; }
  [[nodiscard]] std::string ToString() const override { return device_.name(); }
  [[nodiscard]] std::int64_t device_id() const override { return device_.ordinal(); }
  [[nodiscard]] arrow::DeviceAllocationType device_type() const override {
    return arrow::DeviceAllocationType::kCUDA;
  }
  [[nodiscard]] bool Equals(arrow::Device const& other) const override {
    return other.device_type() == device_type() && other.device_id() == device_id();
  }
  std::shared_ptr<arrow::MemoryManager> default_memory_manager() override {
    return std::make_shared<GpuMemory>(shared_from_this());
  }

 private:
  headrace::Device device_;
};

class OwningBuffer final : public arrow::Buffer {
 public:
  OwningBuffer(headrace::Buffer const& buffer, std::shared_ptr<arrow::MemoryManager> manager)
      : arrow::Buffer{buffer.data(), buffer.size, std::move(manager)}, owner_{buffer.memory} {}

  [[nodiscard]] std::shared_ptr<void> const& owner() const { return owner_; }

 private:
  std::shared_ptr<void> owner_;
};

std::shared_ptr<arrow::MemoryManager> manager_of(Device device) {
  if (!device.is_cuda()) return arrow::default_cpu_memory_manager();
  thread_local std::shared_ptr<arrow::MemoryManager> last;
  if (!last || last->device()->device_id() != device.ordinal()) {
    last = std::make_shared<Gpu>(device)->default_memory_manager();
  }
  return last;
}

}  // namespace

Buffer own_buffer_in(arrow::Buffer const& buffer) {
  auto const* own = dynamic_cast<OwningBuffer const*>(&buffer);
  return own != nullptr ? Buffer{.memory = own->owner(), .size = own->size()} : Buffer{};
}

std::uint8_t const* bytes_in(std::shared_ptr<arrow::Buffer> const& buffer) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return buffer ? reinterpret_cast<std::uint8_t const*>(buffer->address()) : nullptr;
}

std::uint8_t const* validity_of(arrow::ArrayData const& array) {
  return array.null_count == 0 ? nullptr : bytes_in(array.buffers.front());
}

std::shared_ptr<arrow::ArrayData> clone_tree(arrow::ArrayData const& array, BufferSlots& slots) {
  auto clone = array.Copy();
  // Arrow counts lazily, which it could not do on the GPU.
  clone->null_count = array.GetNullCount();
  for (auto& buffer : clone->buffers) {
    if (buffer) slots.push_back(&buffer);
  }
  for (auto& child : clone->child_data) child = clone_tree(*child, slots);
  if (clone->dictionary) clone->dictionary = clone_tree(*clone->dictionary, slots);
  return clone;
}

std::int64_t BlockLayout::add(std::int64_t bytes) {
  constexpr std::int64_t alignment = 256;
  return std::exchange(bytes_, bytes_ + round_up(std::max<std::int64_t>(bytes, 1), alignment));
}

std::shared_ptr<arrow::Buffer> as_arrow_buffer(Buffer const& buffer, Device device) {
  return std::make_shared<OwningBuffer>(buffer, manager_of(device));
}

arrow::ArrayDataVector copy_arrays(arrow::ArrayDataVector const& arrays, Device from, Device to,
                                   ThreadPool& pool,
                                   std::function<Buffer(std::int64_t)> const& allocate) {
  BufferSlots slots;
  arrow::ArrayDataVector copies;
  for (auto const& array : arrays) copies.push_back(clone_tree(*array, slots));
  std::erase_if(slots, [to](auto const* slot) { return (*slot)->is_cpu() != to.is_cuda(); });
  if (slots.empty()) return copies;

  BlockLayout layout;
  std::vector<std::int64_t> offsets;
  for (auto const* slot : slots) offsets.push_back(layout.add((*slot)->size()));
  auto const block = allocate ? allocate(layout.bytes()) : Allocator{to}.result(layout.bytes());

  std::vector<Transfer> transfers;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    auto const place = block.slice(offsets[i], (*slots[i])->size());
    transfers.push_back({.to = place.data(), .from = bytes_in(*slots[i]), .bytes = place.size});
    *slots[i] = as_arrow_buffer(place, to);
  }
  if (to.is_cuda()) {
    upload(transfers, to, pool);
  } else {
    download(transfers, from, pool);
  }
  return copies;
}

arrow::ArrayDataVector copy_to_host(arrow::ArrayDataVector const& arrays, Device device) {
  if (!device.is_cuda()) return arrays;
  cuda::DeviceScope const scope{device};
  // Another library may have queued writes to memory that it was lent.
  cuda::synchronize_device();
  ThreadPool pool{download_threads(), device};
  return copy_arrays(arrays, device, Device{}, pool);
}

arrow::DeviceAllocationType arrow_device_type(Device device) {
  return device.is_cuda() ? arrow::DeviceAllocationType::kCUDA : arrow::DeviceAllocationType::kCPU;
}

}  // namespace headrace
