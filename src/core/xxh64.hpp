#pragma once

#include <array>
#include <cstdint>

#include "core/bits.hpp"

namespace headrace {

HEADRACE_HD std::uint64_t rotated(std::uint64_t value, int bits) {
  return (value << bits) | (value >> (64 - bits));
}

/// With seed 0, as Zstandard's frames have it.
HEADRACE_HD_CALLED std::uint64_t xxh64(std::uint8_t const* at, std::int64_t size) {
  constexpr std::uint64_t p1 = 0x9E3779B185EBCA87;
  constexpr std::uint64_t p2 = 0xC2B2AE3D27D4EB4F;
  constexpr std::uint64_t p3 = 0x165667B19E3779F9;
  constexpr std::uint64_t p4 = 0x85EBCA77C2B2AE63;
  constexpr std::uint64_t p5 = 0x27D4EB2F165667C5;
  auto const mixed = [](std::uint64_t sum, std::uint64_t word) {
    return rotated(sum + word * p2, 31) * p1;
  };
  auto const* const end = at + size;

  auto hash = p5;
  if (size >= 32) {
    std::array<std::uint64_t, 4> sums{p1 + p2, p2, 0, 0 - p1};
    while (end - at >= 32) {
      for (auto& sum : sums) {
        sum = mixed(sum, load64(at));
        at += 8;
      }
    }
    hash = rotated(sums[0], 1) + rotated(sums[1], 7) + rotated(sums[2], 12) + rotated(sums[3], 18);
    for (auto const sum : sums) hash = (hash ^ mixed(0, sum)) * p1 + p4;
  }
  hash += size;
  for (; end - at >= 8; at += 8) hash = rotated(hash ^ mixed(0, load64(at)), 27) * p1 + p4;
  for (; end - at >= 4; at += 4) hash = rotated(hash ^ (load32(at) * p1), 23) * p2 + p3;
  for (; at < end; ++at) hash = rotated(hash ^ (*at * p5), 11) * p1;
  hash = (hash ^ (hash >> 33)) * p2;
  hash = (hash ^ (hash >> 29)) * p3;
  return hash ^ (hash >> 32);
}

}  // namespace headrace
