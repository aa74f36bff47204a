#include "sources/parquet/decode/unpack.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace headrace::pq {

#ifdef __x86_64__
namespace {

/// Eight values take `width` bytes, so one pattern of bytes and shifts serves every eight.
[[gnu::target("avx2")]] int unpack_with_avx2(RunPart const& part, int width, __m256i* slots) {
  // Each half of a register shuffles only its own 16 bytes.
  auto const first_bit = static_cast<int>(part.first_bit);
  auto const upper_byte = (first_bit + 4 * width) / 8;
  auto const upper_bit = (first_bit + 4 * width) % 8;
  auto const bits = _mm256_add_epi32(
      _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), _mm256_set1_epi32(width)),
      _mm256_setr_m128i(_mm_set1_epi32(first_bit), _mm_set1_epi32(upper_bit)));
  auto const bytes = _mm256_add_epi32(
      _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
      _mm256_set1_epi32(0x03020100));
  auto const shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
  auto const mask = _mm256_set1_epi32(static_cast<int>(low_mask(width)));

  auto const groups = part.count / 8;
  auto const* from = part.packed;
  for (int group = 0; group < groups; ++group, from += width) {
    auto const loaded = _mm256_loadu2_m128i(reinterpret_cast<__m128i const*>(from + upper_byte),
                                            reinterpret_cast<__m128i const*>(from));
    auto const words = _mm256_srlv_epi32(_mm256_shuffle_epi8(loaded, bytes), shifts);
    _mm256_storeu_si256(slots + group, _mm256_and_si256(words, mask));
  }
  return groups * 8;
}

}  // namespace

int unpack_with_simd(RunPart const& part, std::uint32_t width, void* slots) {
  constexpr std::uint32_t widest_within_a_word = 25;
  if (width > widest_within_a_word || !__builtin_cpu_supports("avx2")) return 0;
  return unpack_with_avx2(part, static_cast<int>(width), static_cast<__m256i*>(slots));
}
#else
int unpack_with_simd(RunPart const&, std::uint32_t, void*) { return 0; }
#endif

}  // namespace headrace::pq
