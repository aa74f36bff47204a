#pragma once

// Results are written in tiles: a few rows of one column, which pass through shared memory or the
// CPU's first cache. A Decoder, which lies in the device's memory, supplies them:
//
//   rows, columns
//   decode<Team>(column, tile, out)     fills `out`, with NaN or 0 for a null
//   valid_bits(column, row, count)      for up to 32 rows from a multiple of 32

#include <cstdint>

#include "core/bits.hpp"
#include "table/targets.hpp"

namespace headrace {

inline constexpr int tile_rows = 256;
inline constexpr int tile_words = tile_rows / 32;

/// The tiles that hold these rows.
HEADRACE_HD RowRange tiles_of(RowRange rows) {
  return {.begin = rows.begin / tile_rows, .end = ceil_div<std::int64_t>(rows.end, tile_rows)};
}

/// Those of the rows that are in this tile.
HEADRACE_HD RowRange within_tile(RowRange rows, std::int64_t tile) {
  return {.begin = greater(rows.begin, tile * tile_rows),
          .end = lesser(rows.end, (tile + 1) * tile_rows)};
}

HEADRACE_HD int rows_in_tile(std::int64_t rows, std::int64_t tile) {
  return static_cast<int>(lesser<std::int64_t>(tile_rows, rows - tile * tile_rows));
}

/// Room for a tile of any type.
union TileRoom {
  // NOLINTBEGIN(modernize-avoid-c-arrays): shared memory takes no constructors.
  std::int64_t integers[tile_rows];
  float floats[tile_rows];
  double doubles[tile_rows];
  // NOLINTEND(modernize-avoid-c-arrays)
};

template <class Team, class Stored, class Out>
HEADRACE_HD void store_tile(Out const* tile, int rows, void* values, std::int64_t row) {
  auto* const to = static_cast<Stored*>(values) + row;
  for (int i = Team::rank(); i < rows; i += Team::size()) to[i] = static_cast<Stored>(tile[i]);
}

/// `word_at(first, count)` gives the bits of `count` rows.
template <class Team, class WordAt>
HEADRACE_HD void store_bits(int rows, std::uint32_t* bitmap, std::int64_t row, WordAt word_at) {
  for (int first = Team::rank() * 32; first < rows; first += Team::size() * 32) {
    auto const count = lesser(32, rows - first);
    put_bits(bitmap, row + first, word_at(first, count), count);
  }
}

template <class Team>
HEADRACE_HD void store_integers(std::int64_t const* tile, int rows, ColumnTarget const& target,
                                std::int64_t row) {
  switch (target.layout) {
    case Layout::int8:
      return store_tile<Team, std::int8_t>(tile, rows, target.values, row);
    case Layout::int16:
      return store_tile<Team, std::int16_t>(tile, rows, target.values, row);
    case Layout::int32:
      return store_tile<Team, std::int32_t>(tile, rows, target.values, row);
    case Layout::int64:
      return store_tile<Team, std::int64_t>(tile, rows, target.values, row);
    default:
      return store_bits<Team>(rows, static_cast<std::uint32_t*>(target.values), row,
                              [&](int first, int count) {
                                std::uint32_t bits = 0;
                                for (int i = 0; i < count; ++i) {
                                  bits |= static_cast<std::uint32_t>(tile[first + i]) << i;
                                }
                                return bits;
                              });
  }
}

/// The decoder's first row is `first_row` of the table.
template <class Team, class Decoder>
HEADRACE_HD void write_column_tile(Decoder const& decoder, int column, std::int64_t tile,
                                   ColumnTarget& target, std::int64_t first_row, TileRoom& room) {
  if (target.layout == Layout::none) return;
  auto const rows = rows_in_tile(decoder.rows, tile);
  auto const row = first_row + tile * tile_rows;
  if (target.layout == Layout::float32) {
    decoder.template decode<Team>(column, tile, room.floats);
    store_tile<Team, float>(room.floats, rows, target.values, row);
  } else if (target.layout == Layout::float64) {
    decoder.template decode<Team>(column, tile, room.doubles);
    store_tile<Team, double>(room.doubles, rows, target.values, row);
  } else {
    decoder.template decode<Team>(column, tile, room.integers);
    store_integers<Team>(room.integers, rows, target, row);
  }

  if (target.validity == nullptr) return;
  std::uint64_t nulls = 0;
  store_bits<Team>(rows, target.validity, row, [&](int first, int count) {
    auto const bits = decoder.valid_bits(column, tile * tile_rows + first, count);
    nulls += count - count_ones(bits);
    return bits;
  });
  nulls = Team::running_sum(nulls);
  if (nulls > 0 && Team::rank() == Team::size() - 1) atomic_add(target.null_count, nulls);
}

}  // namespace headrace
