#pragma once

// One stored value as a float, a double or a 64-bit integer that holds any other column's bits.

#include <cstdint>
#include <type_traits>

#include "core/bits.hpp"
#include "sources/parquet/decode/page.hpp"

namespace headrace::pq {

/// Nanoseconds of the day, then the Julian day.
template <class Out>
HEADRACE_HD Out read_int96(std::uint8_t const* bytes, bool& overflow) {
  constexpr std::int64_t unix_epoch_day = 2'440'588;
  constexpr std::int64_t nanos_per_second = 1'000'000'000;
  auto const nanos = static_cast<std::int64_t>(load64(bytes));
  auto const seconds = (static_cast<std::int32_t>(load32(bytes + 8)) - unix_epoch_day) * 86'400;
  if constexpr (std::is_floating_point_v<Out>) {
    return to_seconds<Out>(seconds, nanos, nanos_per_second);
  } else {
    // The product may wrap where the sum still fits; a wrapped sum is far from the true one.
    auto const wrapped = static_cast<std::int64_t>(
        static_cast<std::uint64_t>(seconds) * nanos_per_second + static_cast<std::uint64_t>(nanos));
    auto const error = wrapped / nanos_per_second - (seconds + nanos / nanos_per_second);
    overflow = overflow || error > 1 || error < -1;
    return wrapped;
  }
}

template <ValueKind Kind, class Out>
HEADRACE_HD Out read_value(std::uint8_t const* values, std::uint32_t index, TimeScale scale,
                           bool& overflow) {
  using enum ValueKind;
  auto const* at = values + std::size_t{index} * (stored_bits(Kind) / 8);
  if constexpr (Kind == boolean) {
    return static_cast<Out>((values[index / 8] >> (index % 8)) & 1);
  } else if constexpr (Kind == int8) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number.
    return static_cast<Out>(static_cast<std::int8_t>(load32(at)));
  } else if constexpr (Kind == uint8) {
    return static_cast<Out>(static_cast<std::uint8_t>(load32(at)));
  } else if constexpr (Kind == int16) {
    return static_cast<Out>(static_cast<std::int16_t>(load32(at)));
  } else if constexpr (Kind == uint16) {
    return static_cast<Out>(static_cast<std::uint16_t>(load32(at)));
  } else if constexpr (Kind == int32) {
    return static_cast<Out>(static_cast<std::int32_t>(load32(at)));
  } else if constexpr (Kind == uint32) {
    return static_cast<Out>(load32(at));
  } else if constexpr (Kind == int64) {
    return static_cast<Out>(static_cast<std::int64_t>(load64(at)));
  } else if constexpr (Kind == uint64) {
    return static_cast<Out>(load64(at));
  } else if constexpr (Kind == time32) {
    return scale_time<Out>(static_cast<std::int32_t>(load32(at)), scale, overflow);
  } else if constexpr (Kind == time64) {
    return scale_time<Out>(static_cast<std::int64_t>(load64(at)), scale, overflow);
  } else if constexpr (Kind == int96) {
    return read_int96<Out>(at, overflow);
  } else if constexpr (std::is_integral_v<Out>) {
    return load32(at) & 0xFFFFU;  // Of the floats, only float16 is asked for as an integer.
  } else if constexpr (Kind == float16) {
    return widen_float16(load32(at) & 0xFFFFU);
  } else if constexpr (Kind == float32) {
    return same_bits<float>(load32(at));
  } else {
    return static_cast<Out>(same_bits<double>(load64(at)));
  }
}

/// Calls `visit` with the kind as a type, so that its loops are compiled for that kind alone.
template <ValueKind Candidate = ValueKind::int96, class Visit>
HEADRACE_HD void with_kind(ValueKind kind, Visit visit) {
  if constexpr (Candidate != ValueKind::absent) {
    if (kind == Candidate) return visit(std::integral_constant<ValueKind, Candidate>{});
    with_kind<static_cast<ValueKind>(static_cast<int>(Candidate) - 1)>(kind, visit);
  }
}

}  // namespace headrace::pq
