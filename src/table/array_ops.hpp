#pragma once

// The loops that gathering and joining arrays consist of, for both devices. One thread takes each
// item of an op, or a team if it has `by_team`. Lanes repeat an op for several buffers at once.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <variant>

#include "core/bits.hpp"
#include "core/cuda.hpp"
#include "table/permutation.hpp"

namespace headrace::ops {

template <class Team>
HEADRACE_HD void copy_span(std::uint8_t* to, std::uint8_t const* from, std::int64_t bytes) {
  if constexpr (Team::size() == 1) {
    if (bytes > 0) memcpy(to, from, bytes);
  } else if (((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from) |
               static_cast<std::uintptr_t>(bytes)) &
              3) == 0) {
    HEADRACE_UNROLL(4)
    for (std::int64_t i = Team::rank(); i < bytes / 4; i += Team::size()) {
      reinterpret_cast<std::uint32_t*>(to)[i] = reinterpret_cast<std::uint32_t const*>(from)[i];
    }
  } else {
    HEADRACE_UNROLL(4)
    for (std::int64_t i = Team::rank(); i < bytes; i += Team::size()) to[i] = from[i];
  }
}

/// Row numbers from place `first` of an order.
struct ListRows {
  Permutation order;
  std::int64_t first;
  std::int64_t* rows;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const { rows[i] = order(first + i); }
};

/// An item is 32 rows of a bitmap: how many are set, or with `rows` their numbers.
struct ListSetBits {
  std::uint8_t const* bitmap;
  std::int64_t first_bit;
  std::int64_t count;
  std::int64_t* offsets;
  std::int64_t* rows;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t word) const {
    auto const taken = static_cast<int>(lesser<std::int64_t>(32, count - word * 32));
    auto bits = bits_at(bitmap, first_bit + word * 32, taken);
    if (rows == nullptr) {
      offsets[word + 1] = count_ones(bits);
      return;
    }
    for (auto* next = rows + offsets[word]; bits != 0; bits &= bits - 1) {
      *next++ = word * 32 + count_ones(~bits & (bits - 1));
    }
  }
};

struct ValueLane {
  std::uint8_t const* from;
  std::uint8_t* to;
  std::int64_t width;
};

/// For widths of 1, 2, 4 and 8 bytes.
struct GatherValues {
  ValueLane const* lanes;
  std::int64_t const* rows;

  template <class Word>
  HEADRACE_HD void move(ValueLane const& lane, std::int64_t i) const {
    reinterpret_cast<Word*>(lane.to)[i] = reinterpret_cast<Word const*>(lane.from)[rows[i]];
  }

  HEADRACE_HD void operator()(int number, std::int64_t i) const {
    auto const& lane = lanes[number];
    if (lane.width == 4) return move<std::uint32_t>(lane, i);
    if (lane.width == 8) return move<std::uint64_t>(lane, i);
    if (lane.width == 2) return move<std::uint16_t>(lane, i);
    move<std::uint8_t>(lane, i);
  }
};

/// For any width, such as a matrix's row.
struct GatherWide {
  static constexpr bool by_team = true;
  ValueLane lane;
  std::int64_t const* rows;

  template <class Team>
  HEADRACE_HD void run(std::int64_t i) const {
    copy_span<Team>(lane.to + i * lane.width, lane.from + rows[i] * lane.width, lane.width);
  }
};

/// An item is a lane, of which `width` bytes are copied.
struct CopyLanes {
  static constexpr bool by_team = true;
  ValueLane const* lanes;

  template <class Team>
  HEADRACE_HD void run(std::int64_t i) const {
    copy_span<Team>(lanes[i].to, lanes[i].from, lanes[i].width);
  }
};

/// Rows of a matrix with zeros and then NaN: `fullest` zeros in the first, and in the others
/// `each`, or one more in the first `longer` of those.
struct FillStandIn {
  static constexpr bool by_team = true;
  float* values;
  std::int64_t columns;
  std::int64_t fullest;
  std::int64_t each;
  std::int64_t longer;

  template <class Team>
  HEADRACE_HD void run(std::int64_t row) const {
    auto const present = row == 0 ? fullest : each + static_cast<std::int64_t>(row <= longer);
    constexpr auto missing = std::numeric_limits<float>::quiet_NaN();
    if constexpr (Team::size() == 1) {
      std::fill_n(std::fill_n(values + row * columns, present, 0.0F), columns - present, missing);
    } else {
      for (std::int64_t i = Team::rank(); i < columns; i += Team::size()) {
        values[row * columns + i] = i < present ? 0.0F : missing;
      }
    }
  }
};

struct BitLane {
  std::uint8_t const* from;
  std::int64_t first_bit;
  std::uint32_t* to;
  std::uint64_t zeros;
};

/// An item is 32 rows.
struct GatherBits {
  BitLane* lanes;
  std::int64_t const* rows;
  std::int64_t count;

  HEADRACE_HD void operator()(int number, std::int64_t word) const {
    auto& lane = lanes[number];
    auto const taken = static_cast<int>(lesser<std::int64_t>(32, count - word * 32));
    std::uint32_t bits = 0;
    for (int i = 0; i < taken; ++i) {
      bits |= bit_at(lane.from, lane.first_bit + rows[word * 32 + i]) << i;
    }
    lane.to[word] = bits;
    if (bits != low_mask(taken)) atomic_add(lane.zeros, taken - count_ones(bits));
  }
};

/// Where chosen rows of a text or list column start, and their lengths.
struct MeasureRows {
  std::int64_t const* offsets;
  std::int64_t const* rows;
  std::int64_t* starts;
  std::int64_t* lengths;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const {
    starts[i] = offsets[rows[i]];
    lengths[i] = offsets[rows[i] + 1] - starts[i];
  }
};

/// The same for texts that stand after their 32-bit lengths; a start is then an address.
struct MeasureEntries {
  std::uint8_t const* const* entries;  ///< Null ones are empty.
  std::int32_t const* numbers;         ///< Null for all entries in turn.
  std::uint8_t const* validity;
  std::int64_t* starts;
  std::int64_t* lengths;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const {
    std::uint8_t const* entry = nullptr;
    if (validity == nullptr || bit_at(validity, i) != 0) {
      entry = entries[numbers == nullptr ? i : numbers[i]];
    }
    starts[i] = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(entry) + 4);
    lengths[i] = entry == nullptr ? 0 : load32(entry);
  }
};

struct CopySpans {
  static constexpr bool by_team = true;
  std::uintptr_t base;
  std::int64_t const* starts;
  std::int64_t const* offsets;
  std::uint8_t* to;

  template <class Team>
  HEADRACE_HD void run(std::int64_t i) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): without a base, a start is an address.
    copy_span<Team>(to + offsets[i], reinterpret_cast<std::uint8_t const*>(base + starts[i]),
                    offsets[i + 1] - offsets[i]);
  }
};

/// The rows of the child that chosen lists hold.
struct ListSpans {
  static constexpr bool by_team = true;
  std::int64_t const* starts;
  std::int64_t const* offsets;
  std::int64_t* rows;

  template <class Team>
  HEADRACE_HD void run(std::int64_t i) const {
    for (auto at = offsets[i] + Team::rank(); at < offsets[i + 1]; at += Team::size()) {
      rows[at] = starts[i] + at - offsets[i];
    }
  }
};

/// The same for lists of one size.
struct ListFixedSpans {
  std::int64_t const* lists;
  std::int64_t size;
  std::int64_t* rows;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const {
    rows[i] = lists[i / size] * size + i % size;
  }
};

/// Into a zeroed bitmap. An item is 32 rows.
struct AppendBits {
  std::uint8_t const* from;  ///< Null for all ones.
  std::int64_t count;
  std::uint32_t* to;
  std::int64_t at;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t word) const {
    auto const taken = static_cast<int>(lesser<std::int64_t>(32, count - word * 32));
    put_bits(to, at + word * 32,
             from == nullptr ? low_mask(taken) : bits_at(from, word * 32, taken), taken);
  }
};

struct AppendOffsets {
  std::int64_t const* from;
  std::int64_t shift;
  std::int64_t* to;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const { to[i] = from[i] + shift; }
};

struct AppendIndices {
  std::uint32_t const* from;
  std::int32_t const* renumbered;
  std::uint32_t size;  ///< Of `renumbered`. A null's index may be anything.
  std::int32_t* to;

  HEADRACE_HD void operator()(int /*lane*/, std::int64_t i) const {
    to[i] = from[i] < size ? renumbered[from[i]] : 0;
  }
};

using Op = std::variant<ListRows, ListSetBits, GatherValues, GatherWide, GatherBits, MeasureRows,
                        MeasureEntries, CopySpans, ListSpans, ListFixedSpans, AppendBits,
                        AppendOffsets, AppendIndices, CopyLanes, FillStandIn>;

template <class Some>
concept ByTeam = Some::by_team;

void launch(Op const& op, int lanes, std::int64_t items, cuda::Stream stream);

/// Replaces each value with the sum up to it. Without `room`, only says how much it needs.
std::int64_t launch_running_sum(std::int64_t* values, std::int64_t count, void* room,
                                std::int64_t room_bytes, cuda::Stream stream);

}  // namespace headrace::ops
