#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "core/thread_pool.hpp"
#include "memory/buffer.hpp"

namespace headrace {

/// Lets Arrow describe and export memory on either device. It never reads a GPU buffer.
std::shared_ptr<arrow::Buffer> as_arrow_buffer(Buffer const& buffer, Device device);

/// Copies arrays of any type, with their children and dictionaries, into one block on `to`.
/// Exactly one of the devices is the CPU.
arrow::ArrayDataVector copy_arrays(arrow::ArrayDataVector const& arrays, Device from, Device to,
                                   Allocator& allocator, ThreadPool& pool);

/// Lays out buffers in one block, each aligned as GPU libraries expect.
class BlockLayout {
 public:
  std::int64_t add(std::int64_t bytes);
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_ = 0;
};

}  // namespace headrace
