#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/cuda.hpp"
#include "io/file.hpp"
#include "memory/buffer.hpp"
#include "sources/parquet/fragment_plan.hpp"

namespace headrace::pq {

/// Pages and the memory that they point into.
struct PageSet {
  std::vector<Page> pages;
  Buffer data;
  Buffer stored;         ///< On the GPU, until the pages are decompressed.
  cuda::Event uploaded;  ///< Null on the CPU.

  /// The size of `data` for these pages.
  [[nodiscard]] std::int64_t data_bytes() const;
  /// Points each page at its place in `buffer`.
  void set_data(Buffer buffer);
};

// The extents are in file order and do not overlap. What lies between them is read too.

/// Streams the extents to the GPU as they are, leaving checksums and decompression to it.
PageSet ship_pages(FragmentPlan const& plan, std::span<Extent const> extents, File const& file,
                   Device device, Allocator& allocator);

/// Checks and decompresses the pages in host memory.
PageSet decompress_pages(FragmentPlan const& plan, std::span<Extent const> extents,
                         File const& file, Allocator& allocator, ThreadPool& pool);

/// Moves decompressed pages from the host to the GPU.
void upload_pages(PageSet& set, Device device, Allocator& allocator);

}  // namespace headrace::pq
