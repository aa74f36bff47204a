#pragma once

#include <cstdint>

#include "sources/parquet/decode/runs.hpp"

namespace headrace::pq {

/// Unpacks the first values of a bit-packed part into 32-bit slots, as many as this processor's
/// vector instructions can. Returns how many.
int unpack_with_simd(RunPart const& part, std::uint32_t width, void* slots);

template <class Team, class Out>
HEADRACE_HD int unpack_first(RunPart const& part, std::uint32_t width, Out* slots) {
  if constexpr (Team::size() == 1 && sizeof(Out) == 4) {
    return unpack_with_simd(part, width, slots);
  } else {
    return 0;
  }
}

}  // namespace headrace::pq
