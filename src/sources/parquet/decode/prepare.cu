#include "sources/parquet/codec/crc32.hpp"
#include "sources/parquet/codec/decompress.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/expand.hpp"

namespace headrace::pq::gpu {
namespace {

__device__ bool checksum_matches(Page const& page) {
  auto crc = crc32_share(page.stored, page.stored_size, Warp::rank(), Warp::size());
  for (int distance = 1; distance < Warp::size(); distance *= 2) {
    crc ^= __shfl_xor_sync(~0U, crc, distance);
  }
  return crc == page.checksum;
}

/// Zstandard's tables leave room for fewer warps, so they exist only where they are needed.
template <bool WithZstd>
__device__ __forceinline__ bool restore(Page const& page) {
  __shared__ CopyStage stage;
  zstd::Tables* tables = nullptr;
  if constexpr (WithZstd) {
    __shared__ zstd::Tables zstd_tables;
    tables = &zstd_tables;
  }
  auto const raw = page.compressed ? page.level_bytes : page.size;
  copy_bytes<Warp>(page.data, page.stored, raw);
  return raw == page.size ||
         decompress<Warp>(page.codec, {.bytes = page.stored + raw, .size = page.stored_size - raw},
                          page.data + raw, page.size - raw, stage, tables);
}

/// A block is one warp and takes one page, so that none waits for a slower neighbour.
template <bool WithZstd>
__global__ void __launch_bounds__(Warp::size()) prepare_kernel(FragmentView fragment) {
  Page const& page = fragment.pages[blockIdx.x];
  if (page.stored != nullptr) {
    if (page.has_checksum && !checksum_matches(page))
      return fragment.report(page, Damage::checksum);
    if (!restore<WithZstd>(page)) return fragment.report(page, Damage::compression);
  }
  Warp::sync();
  index_and_expand<Warp>(fragment, blockIdx.x);
}

}  // namespace

void prepare_pages_async(FragmentView const& fragment, bool has_zstd, cuda::Stream stream) {
  if (fragment.page_count == 0) return;
  auto* const kernel = has_zstd ? prepare_kernel<true> : prepare_kernel<false>;
  kernel<<<fragment.page_count, Warp::size(), 0, stream>>>(fragment);
  cuda::check(cudaGetLastError(), "start decompressing");
}

}  // namespace headrace::pq::gpu
