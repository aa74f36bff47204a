#pragma once

#include "sources/parquet/codec/output.hpp"

namespace headrace::pq {

/// Carries out the literal or the copy at `at`, and moves past it.
template <class Team>
HEADRACE_HD bool decode_snappy_element(Input input, std::uint32_t& at, Output<Team>& output) {
  std::uint32_t const tag = input.bytes[at++];
  auto const operand = load32(input.bytes + at);
  auto const upper = tag >> 2;
  auto const kind = tag & 3;
  if (kind == 0) {
    auto const length_bytes = upper < 60 ? 0 : upper - 59;
    auto const last = upper < 60 ? upper : operand & low_mask(static_cast<int>(8 * length_bytes));
    at += length_bytes;
    if (at > input.size || last >= input.size - at) return false;
    at += last + 1;
    return output.append(input.bytes + at - (last + 1), last + 1);
  }
  auto const distance_bytes = 1U << (kind - 1);
  auto distance = operand & low_mask(static_cast<int>(8 * distance_bytes));
  if (kind == 1) distance |= (upper >> 3) << 8;
  at += distance_bytes;
  return output.repeat(distance, kind == 1 ? 4 + (upper & 7) : upper + 1);
}

/// Snappy's raw format. True if the input is sound and fills the output exactly.
template <class Team>
HEADRACE_HD bool decode_snappy(Input input, Output<Team>& output) {
  std::uint32_t at = 0;
  std::uint64_t declared = 0;
  for (int shift = 0;; shift += 7) {
    if (at == input.size || shift > 28) return false;
    std::uint64_t const byte = input.bytes[at++];
    declared |= (byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  if (declared != output.room()) return false;

  while (at < input.size) {
    if (!decode_snappy_element(input, at, output)) return false;
  }
  return at == input.size && output.room() == 0;
}

}  // namespace headrace::pq
