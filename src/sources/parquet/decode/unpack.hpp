#pragma once

#include <cstdint>

#include "sources/parquet/decode/runs.hpp"

namespace headrace::pq {

/// Unpacks the first values of a bit-packed part into 32-bit slots, as many as this processor's
/// vector instructions can. Returns how many.
int unpack_with_simd(RunPart const& part, std::uint32_t width, void* slots);

}  // namespace headrace::pq
