#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <vector>

#include "core/thread_pool.hpp"
#include "memory/buffer.hpp"

namespace headrace {

/// Lets Arrow describe and export memory on either device. It never reads a GPU buffer.
std::shared_ptr<arrow::Buffer> as_arrow_buffer(Buffer const& buffer, Device device);

/// What `as_arrow_buffer` was given, or nothing for any other buffer.
Buffer own_buffer_in(arrow::Buffer const& buffer);

arrow::DeviceAllocationType arrow_device_type(Device device);

/// Unlike Arrow's `data()`, also of a GPU buffer. Null for none.
std::uint8_t const* bytes_in(std::shared_ptr<arrow::Buffer> const& buffer);

/// The bitmap, or null if no row can be null.
std::uint8_t const* validity_of(arrow::ArrayData const& array);

/// Where an array's buffers hang.
using BufferSlots = std::vector<std::shared_ptr<arrow::Buffer>*>;

/// Copies a tree of arrays but not its buffers, whose places it lists.
std::shared_ptr<arrow::ArrayData> clone_tree(arrow::ArrayData const& array, BufferSlots& slots);

/// Copies arrays of any type, with their children and dictionaries, into one block on `to`: from
/// `allocate`, or else a result of its own. At most one of the devices is a GPU, and buffers
/// that are on `to` already are shared.
arrow::ArrayDataVector copy_arrays(arrow::ArrayDataVector const& arrays, Device from, Device to,
                                   ThreadPool& pool,
                                   std::function<Buffer(std::int64_t)> const& allocate = {});

/// The same for a result, outside any run.
arrow::ArrayDataVector copy_to_host(arrow::ArrayDataVector const& arrays, Device device);

/// Lays out buffers in one block, each aligned as GPU libraries expect.
class BlockLayout {
 public:
  std::int64_t add(std::int64_t bytes);
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

}  // namespace headrace
