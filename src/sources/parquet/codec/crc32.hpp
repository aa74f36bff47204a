#pragma once

// CRC-32 in parts that threads compute side by side. A word is a polynomial over GF(2) with the
// constant term in its top bit.

#include <cstdint>

#include "core/bits.hpp"

namespace headrace::pq {

HEADRACE_HD std::uint32_t crc_times_x(std::uint32_t value, int times) {
  constexpr std::uint32_t modulus = 0xEDB88320U;
  for (int i = 0; i < times; ++i) value = (value >> 1) ^ (modulus & (0U - (value & 1)));
  return value;
}

HEADRACE_HD std::uint32_t crc_product(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1, b = crc_times_x(b, 1)) product ^= b & (0U - (a >> 31));
  return product;
}

/// The XOR of the shares of all `parts` is the CRC-32 of the bytes.
HEADRACE_HD std::uint32_t crc32_share(std::uint8_t const* bytes, std::uint32_t size,
                                      std::uint32_t part, std::uint32_t parts) {
  auto const each = round_up(ceil_div(size, parts), 4U);
  auto at = lesser(size, part * each);
  auto const end = lesser(size, at + each);
  auto crc = ~0U;
  for (; at + 4 <= end; at += 4) crc = crc_times_x(crc ^ load32(bytes + at), 32);
  for (; at < end; ++at) crc = crc_times_x(crc ^ bytes[at], 8);
  crc = ~crc;

  // Each byte after this part multiplies it by x^8.
  std::uint32_t power = 1U << (31 - 8);
  for (auto after = size - end; after != 0; after >>= 1, power = crc_product(power, power)) {
    if ((after & 1) != 0) crc = crc_product(crc, power);
  }
  return crc;
}

}  // namespace headrace::pq
