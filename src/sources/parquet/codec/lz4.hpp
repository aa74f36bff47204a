#pragma once

#include "sources/parquet/codec/output.hpp"

namespace headrace::pq {

/// A length of 15 goes on in further bytes.
HEADRACE_HD bool extend_lz4_length(Input input, std::uint32_t& at, std::uint32_t& length) {
  if (length < 15) return true;
  while (at < input.size && length < (1U << 31)) {
    std::uint32_t const byte = input.bytes[at++];
    length += byte;
    if (byte < 255) return true;
  }
  return false;
}

/// LZ4's block format. True if the input is sound and fills the output exactly.
template <class Team>
HEADRACE_HD bool decode_lz4(Input input, Output<Team>& output) {
  for (std::uint32_t at = 0; at < input.size;) {
    std::uint32_t const token = input.bytes[at++];
    auto literals = token >> 4;
    if (!extend_lz4_length(input, at, literals) || literals > input.size - at) return false;
    if (!output.append(input.bytes + at, literals)) return false;
    at += literals;
    if (at == input.size) return output.room() == 0;

    auto const distance = load32(input.bytes + at) & 0xFFFFU;
    at += 2;
    auto length = token & 15;
    if (!extend_lz4_length(input, at, length) || !output.repeat(distance, length + 4)) return false;
  }
  return false;
}

}  // namespace headrace::pq
