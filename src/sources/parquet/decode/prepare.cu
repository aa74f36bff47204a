#include "sources/parquet/codec/crc32.hpp"
#include "sources/parquet/codec/lz4.hpp"
#include "sources/parquet/codec/snappy.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/page_index.hpp"

namespace headrace::pq::gpu {
namespace {

/// Small blocks, since one lasts as long as its slowest page.
constexpr int warps = 2;

__device__ bool checksum_matches(Page const& page) {
  auto crc = crc32_share(page.stored, page.stored_size, Warp::rank(), Warp::size());
  for (int distance = 1; distance < Warp::size(); distance *= 2) {
    crc ^= __shfl_xor_sync(~0U, crc, distance);
  }
  return crc == page.checksum;
}

__device__ bool decompress(Page const& page) {
  auto const raw = page.compressed ? page.level_bytes : page.size;
  copy_bytes<Warp>(page.data, page.stored, raw);
  if (raw == page.size) return true;
  Input const input{.bytes = page.stored + raw, .size = page.stored_size - raw};
  Output<Warp> output{page.data + raw, page.size - raw};
  return page.codec == Codec::snappy ? decode_snappy(input, output) : decode_lz4(input, output);
}

/// A warp for each page.
__global__ void __launch_bounds__(warps* Warp::size()) prepare_kernel(FragmentView fragment) {
  int const number = blockIdx.x * warps + threadIdx.x / Warp::size();
  if (number >= fragment.page_count) return;
  Page const page = fragment.pages[number];
  if (page.stored != nullptr) {
    if (page.has_checksum && !checksum_matches(page)) return fragment.report(page, Damage::checksum);
    if (!decompress(page)) return fragment.report(page, Damage::compression);
  }
  Warp::sync();
  if (Warp::rank() == 0) index_page(fragment, number);
}

}  // namespace

void prepare_pages_async(FragmentView const& fragment, cuda::Stream stream) {
  if (fragment.page_count == 0) return;
  prepare_kernel<<<ceil_div(fragment.page_count, warps), warps * Warp::size(), 0, stream>>>(fragment);
  cuda::check(cudaGetLastError(), "start decompressing");
}

}  // namespace headrace::pq::gpu
