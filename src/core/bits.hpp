#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/team.hpp"

namespace headrace {

static_assert(std::endian::native == std::endian::little);

/// Unaligned loads fetch whole words, so a buffer read with them has this much room at its end.
inline constexpr std::int64_t load_padding = 16;

template <class To, class From>
HEADRACE_HD To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

HEADRACE_HD int count_ones(std::uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return std::popcount(bits);
#endif
}

/// `count` is 0 to 32.
HEADRACE_HD std::uint32_t low_mask(int count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

/// The 32 bits that start `bit` bits after `bytes`.
HEADRACE_HD std::uint32_t load_bits(std::uint8_t const* bytes, std::uint32_t bit) {
#ifdef __CUDA_ARCH__
  auto const misalignment = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(bytes) & 3);
  bit += misalignment * 8;
  auto const* words = reinterpret_cast<std::uint32_t const*>(bytes - misalignment) + bit / 32;
  return __funnelshift_r(words[0], words[1], bit);
#else
  std::uint64_t word = 0;
  std::memcpy(&word, bytes + bit / 8, sizeof word);
  return static_cast<std::uint32_t>(word >> (bit % 8));
#endif
}

HEADRACE_HD std::uint32_t load32(std::uint8_t const* bytes) {
#ifdef __CUDA_ARCH__
  return load_bits(bytes, 0);
#else
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
#endif
}

HEADRACE_HD std::uint64_t load64(std::uint8_t const* bytes) {
  return load32(bytes) | (std::uint64_t{load32(bytes + 4)} << 32);
}

/// `count` bits (1 to 32) of a bitmap that need have no padding.
HEADRACE_HD std::uint32_t bits_at(std::uint8_t const* bitmap, std::int64_t first, int count) {
  auto const shift = static_cast<int>(first & 7);
  std::uint64_t bits = 0;
  for (int byte = 0; byte * 8 < shift + count; ++byte) {
    bits |= std::uint64_t{bitmap[(first >> 3) + byte]} << (byte * 8);
  }
  return static_cast<std::uint32_t>(bits >> shift) & low_mask(count);
}

HEADRACE_HD std::uint32_t bit_at(std::uint8_t const* bitmap, std::int64_t bit) {
  return (bitmap[bit >> 3] >> (bit & 7)) & 1U;
}

/// Puts `count` bits (1 to 32, nothing set above them) into a zeroed bitmap. Other threads may
/// be filling the bits on either side.
HEADRACE_HD void put_bits(std::uint32_t* bitmap, std::int64_t at, std::uint32_t bits, int count) {
  auto* word = bitmap + (at >> 5);
  auto const shift = static_cast<int>(at & 31);
  if (shift == 0 && count == 32) {
    *word = bits;
    return;
  }
  atomic_or(word[0], bits << shift);
  if (shift + count > 32) atomic_or(word[1], bits >> (32 - shift));
}

HEADRACE_HD constexpr std::int64_t bitmap_bytes(std::int64_t bits) {
  return ceil_div<std::int64_t>(bits, 32) * 4;
}

}  // namespace headrace
