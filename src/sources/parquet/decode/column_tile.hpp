#pragma once

// Decodes one tile into its place in a table's column.

#include <cstdint>

#include "sources/parquet/decode/tile.hpp"
#include "table/targets.hpp"

namespace headrace::pq {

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

/// The fragment's first row is `first_row` of the table.
template <class Team>
HEADRACE_HD void write_column_tile(FragmentView const& fragment, int column, std::int64_t tile,
                                   ColumnTarget& target, std::int64_t first_row, TileRoom& room) {
  if (target.layout == Layout::none) return;
  auto const rows = rows_in_tile(fragment, tile);
  auto const row = first_row + tile * tile_rows;
  int valid = 0;
  if (target.layout == Layout::float32) {
    valid = decode_tile<Team>(fragment, column, tile, room.floats);
    store_tile<Team, float>(room.floats, rows, target.values, row);
  } else if (target.layout == Layout::float64) {
    valid = decode_tile<Team>(fragment, column, tile, room.doubles);
    store_tile<Team, double>(room.doubles, rows, target.values, row);
  } else {
    valid = decode_tile<Team>(fragment, column, tile, room.integers);
    store_integers<Team>(room.integers, rows, target, row);
  }

  if (valid < rows && Team::rank() == 0) atomic_add(target.null_count, rows - valid);
  if (target.validity == nullptr || valid == 0) return;
  auto const* validity = tile_validity(fragment.chunks[column], tile);
  store_bits<Team>(rows, target.validity, row, [&](int first, int count) {
    return validity == nullptr ? low_mask(count) : validity[first / 32];
  });
}

}  // namespace headrace::pq
