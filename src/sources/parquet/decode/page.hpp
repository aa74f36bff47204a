#pragma once

// What the decoders know of a fragment. All of it is in the memory of the decoding device.

#include <cstdint>

#include "core/team.hpp"
#include "table/scalar.hpp"
#include "table/tiles.hpp"

namespace headrace::pq {

/// Parquet's physical type together with the meaning of its bits.
enum class ValueKind : std::uint8_t {
  absent,  ///< The file lacks the column: all rows are null.
  boolean,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  float32,
  float64,
  time32,
  time64,
  int96,
  text,  ///< Any bytes, each value after its 32-bit length.
};

HEADRACE_HD constexpr int stored_bits(ValueKind kind) {
  switch (kind) {
    case ValueKind::boolean:
      return 1;
    case ValueKind::float16:
      return 16;
    case ValueKind::int64:
    case ValueKind::uint64:
    case ValueKind::float64:
    case ValueKind::time64:
      return 64;
    case ValueKind::int96:
      return 96;
    default:
      return 32;
  }
}

/// Whether deltas and byte streams can be of this kind.
HEADRACE_HD constexpr bool is_expandable(ValueKind kind) {
  return kind > ValueKind::boolean && kind < ValueKind::int96;
}

/// What a value takes in a page's expansion.
HEADRACE_HD constexpr int expansion_bytes(ValueKind kind) {
  return kind == ValueKind::text ? 8 : stored_bits(kind) / 8;
}

enum class Codec : std::uint8_t { none, snappy, lz4, zstd };
enum class Levels : std::uint8_t { none, runs_after_length, runs, bit_packed };
enum class Values : std::uint8_t { plain, indices, boolean_runs, dictionary, deltas, byte_streams };

HEADRACE_HD constexpr bool is_runs(Values values) {
  return values == Values::indices || values == Values::boolean_runs;
}

/// A data page, or a dictionary page, which has no rows.
struct Page {
  std::uint8_t const* stored = nullptr;  ///< As in the file.
  std::uint8_t* data = nullptr;          ///< Decompressed: levels, then values.
  /// Room for deltas and byte streams as plain values, or for the address of each text's length.
  std::uint8_t* expansion = nullptr;
  std::int64_t first_entry = 0;  ///< The number of its first text among its chunk's.
  std::int64_t first_row = 0;    ///< In the fragment, so negative if it starts before.
  std::uint32_t stored_size = 0;
  std::uint32_t size = 0;
  std::uint32_t level_bytes = 0;       ///< Of a V2 page, whose levels are never compressed.
  std::uint32_t repetition_bytes = 0;  ///< The first of those, which a flat column ignores.
  std::uint32_t checksum = 0;
  std::int32_t count = 0;  ///< Rows, or a dictionary's entries.
  std::int32_t column = 0;
  std::int32_t ordinal = 0;  ///< In its column chunk.
  bool has_checksum = false;
  bool compressed = false;
  Codec codec = Codec::none;
  Levels levels = Levels::none;
  Values values = Values::plain;

  // Found by index_page.
  std::uint8_t bit_width = 0;
  std::uint32_t values_offset = 0;
  std::int32_t valid_count = 0;
};

/// A place in a sequence of runs.
struct RunCursor {
  std::uint32_t offset = 0;
  std::uint32_t consumed = 0;
};

/// Where a tile's first value is.
struct alignas(16) Checkpoint {
  std::int32_t page = 0;
  std::int32_t position = 0;  ///< Among the page's values that are not null.
  RunCursor cursor;
};

/// One column of a fragment.
struct Chunk {
  std::uint8_t const* dictionary = nullptr;
  std::uint32_t* validity = nullptr;  ///< Whole tiles; null if the column is required.
  Checkpoint* checkpoints = nullptr;  ///< One for each tile.
  TimeScale scale;
  std::uint32_t dictionary_size = 0;
  ValueKind kind = ValueKind::absent;
};

/// In the order of the steps, since damage that one finds may mislead the later ones.
enum class Damage : std::uint8_t { checksum, compression, levels, values, index, time_range };

/// Column, page and damage, packed so that the least is the first in the fragment.
using Fault = std::uint64_t;
inline constexpr Fault no_fault = ~Fault{0};

struct FragmentView {
  Page* pages = nullptr;
  Chunk const* chunks = nullptr;
  Fault* fault = nullptr;
  std::int64_t rows = 0;
  std::int32_t page_count = 0;
  std::int32_t columns = 0;

  HEADRACE_HD void report(Page const& page, Damage damage) const {
    atomic_min(*fault, (static_cast<Fault>(page.column) << 40) |
                           (static_cast<Fault>(page.ordinal) << 8) | static_cast<Fault>(damage));
  }
};

struct FaultParts {
  explicit FaultParts(Fault fault)
      : column{static_cast<int>(fault >> 40)},
        ordinal{static_cast<int>(static_cast<std::uint32_t>(fault >> 8))},
        damage{static_cast<Damage>(fault & 0xFF)} {}

  int column;
  int ordinal;
  Damage damage;
};

}  // namespace headrace::pq
