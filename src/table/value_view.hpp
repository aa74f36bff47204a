#pragma once

// Flat values that lie in memory as Arrow, NumPy or a tensor keeps them.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "table/scalar.hpp"
#include "table/tiles.hpp"

namespace headrace {

enum class Scalar : std::uint8_t {
  none,  ///< All rows are null.
  bit,
  bool8,
  int8,
  uint8,
  int16,
  uint16,
  float16,
  bfloat16,
  int32,
  uint32,
  float32,
  time32,
  code,  ///< A 32-bit index into the view's lookup.
  int64,
  uint64,
  float64,
  time64,
};

HEADRACE_HD constexpr int bytes_of(Scalar scalar) {
  if (scalar <= Scalar::bit) return 0;
  if (scalar <= Scalar::uint8) return 1;
  if (scalar <= Scalar::bfloat16) return 2;
  return scalar <= Scalar::code ? 4 : 8;
}

struct ValueView {
  std::uint8_t const* data = nullptr;
  std::int64_t stride = 0;                 ///< In bytes.
  std::uint8_t const* validity = nullptr;  ///< Arrow's bitmap, if there is one.
  std::int64_t first_bit = 0;              ///< In that bitmap, and in the data of bits.
  float const* lookup = nullptr;
  TimeScale scale;
  std::uint32_t last_code = 0;
  Scalar scalar = Scalar::none;
  bool nan_is_null = false;  ///< As in pandas; for times, the least integer is NumPy's NaT.

  [[nodiscard]] HEADRACE_HD ValueView from_row(std::int64_t row) const {
    auto moved = *this;
    moved.data += row * stride;
    moved.first_bit += row;
    return moved;
  }
};

/// A record array's fields need not be aligned. All on a GPU are.
template <class T>
HEADRACE_HD T load_as(std::uint8_t const* at) {
#ifdef __CUDA_ARCH__
  return *reinterpret_cast<T const*>(at);
#else
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
#endif
}

template <class Team, class Stored, class Out, class Convert>
HEADRACE_HD void convert_each(ValueView const& view, int count, Out* __restrict__ out,
                              Convert convert) {
  auto const* const data = view.data;
  auto const stride = view.stride;
  // Apart, so that the CPU's compiler vectorises it.
  if (Team::size() == 1 && stride == sizeof(Stored)) {
    for (int i = 0; i < count; ++i) out[i] = convert(load_as<Stored>(data + i * sizeof(Stored)));
    return;
  }
  HEADRACE_UNROLL(4)
  for (int i = Team::rank(); i < count; i += Team::size()) {
    out[i] = convert(load_as<Stored>(data + i * stride));
  }
}

template <class Team, class Stored, class Out>
HEADRACE_HD void cast_each(ValueView const& view, int count, Out* out) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number.
  convert_each<Team, Stored>(view, count, out, [](Stored v) { return static_cast<Out>(v); });
}

template <class Team, class Stored, class Out>
HEADRACE_HD void convert_times(ValueView const& view, int count, Out* out) {
  convert_each<Team, Stored>(view, count, out, [scale = view.scale](Stored ticks) {
    bool overflow = false;  // Only a drift between files changes an integer's unit.
    return scale_time<Out>(ticks, scale, overflow);
  });
}

template <class Team, class Out>
HEADRACE_HD void convert_fractions(ValueView const& view, int count, Out* out) {
  switch (view.scalar) {
    case Scalar::float16:
      return convert_each<Team, std::uint16_t>(view, count, out,
                                               [](auto half) { return widen_float16(half); });
    case Scalar::bfloat16:
      return convert_each<Team, std::uint16_t>(
          view, count, out, [](std::uint32_t half) { return same_bits<float>(half << 16); });
    case Scalar::float32:
      return cast_each<Team, float>(view, count, out);
    case Scalar::float64:
      return cast_each<Team, double>(view, count, out);
    default:
      // A null's code may be anything.
      return convert_each<Team, std::uint32_t>(
          view, count, out, [lookup = view.lookup, last = view.last_code](auto code) {
            return lookup[lesser(code, last)];
          });
  }
}

/// Pays no heed to nulls.
template <class Team, class Out>
HEADRACE_HD void convert_values(ValueView const& view, int count, Out* out) {
  switch (view.scalar) {
    case Scalar::none:
      return;
    case Scalar::bit:
      for (int i = Team::rank(); i < count; i += Team::size()) {
        out[i] = static_cast<Out>(bit_at(view.data, view.first_bit + i));
      }
      return;
    case Scalar::bool8:
      return convert_each<Team, std::uint8_t>(view, count, out,
                                              [](auto byte) { return Out(byte != 0); });
    case Scalar::int8:
      return cast_each<Team, std::int8_t>(view, count, out);
    case Scalar::uint8:
      return cast_each<Team, std::uint8_t>(view, count, out);
    case Scalar::int16:
      return cast_each<Team, std::int16_t>(view, count, out);
    case Scalar::uint16:
      return cast_each<Team, std::uint16_t>(view, count, out);
    case Scalar::int32:
      return cast_each<Team, std::int32_t>(view, count, out);
    case Scalar::uint32:
      return cast_each<Team, std::uint32_t>(view, count, out);
    case Scalar::int64:
      return cast_each<Team, std::int64_t>(view, count, out);
    case Scalar::uint64:
      return cast_each<Team, std::uint64_t>(view, count, out);
    case Scalar::time32:
      return convert_times<Team, std::int32_t>(view, count, out);
    case Scalar::time64:
      return convert_times<Team, std::int64_t>(view, count, out);
    default:
      // Of the floats, only float16 is asked for as an integer.
      if constexpr (std::is_integral_v<Out>) {
        return cast_each<Team, std::uint16_t>(view, count, out);
      } else {
        return convert_fractions<Team>(view, count, out);
      }
  }
}

HEADRACE_HD bool is_valid(ValueView const& view, std::int64_t row) {
  if (view.validity != nullptr) return bit_at(view.validity, view.first_bit + row) != 0;
  if (!view.nan_is_null) return view.scalar != Scalar::none;
  auto const* at = view.data + row * view.stride;
  switch (view.scalar) {
    case Scalar::float16:
      return (load_as<std::uint16_t>(at) & 0x7FFFU) <= 0x7C00U;
    case Scalar::float32:
      return !std::isnan(load_as<float>(at));
    case Scalar::float64:
      return !std::isnan(load_as<double>(at));
    case Scalar::time64:
      return load_as<std::int64_t>(at) != std::numeric_limits<std::int64_t>::min();
    default:
      return true;
  }
}

/// Whether converted values could hide a null.
HEADRACE_HD bool needs_masking(ValueView const& view) {
  return view.validity != nullptr || view.scalar == Scalar::none ||
         (view.nan_is_null && view.scalar == Scalar::time64);
}

/// The first `count` rows, with NaN or 0 for a null.
template <class Team, class Out>
HEADRACE_HD void read_values(ValueView const& view, int count, Out* out) {
  convert_values<Team>(view, count, out);
  if (needs_masking(view)) {
    for (int i = Team::rank(); i < count; i += Team::size()) {
      out[i] = is_valid(view, i) ? out[i] : std::numeric_limits<Out>::quiet_NaN();
    }
  }
  Team::sync();
}

struct ViewDecoder {
  ValueView const* views = nullptr;
  std::int64_t rows = 0;
  std::int32_t columns = 0;

  template <class Team, class Out>
  HEADRACE_HD void decode(int column, std::int64_t tile, Out* out) const {
    read_values<Team>(views[column].from_row(tile * tile_rows), rows_in_tile(rows, tile), out);
  }

  [[nodiscard]] HEADRACE_HD std::uint32_t valid_bits(int column, std::int64_t row,
                                                     int count) const {
    ValueView const& view = views[column];
    if (view.validity != nullptr) return bits_at(view.validity, view.first_bit + row, count);
    if (!view.nan_is_null) return view.scalar == Scalar::none ? 0 : low_mask(count);
    std::uint32_t bits = 0;
    for (int i = 0; i < count; ++i) {
      bits |= static_cast<std::uint32_t>(is_valid(view, row + i)) << i;
    }
    return bits;
  }
};

}  // namespace headrace
