#pragma once

// Decodes one tile of one column into a small array: shared memory, or the CPU's first cache.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/bits.hpp"
#include "sources/parquet/decode/page_index.hpp"
#include "sources/parquet/decode/unpack.hpp"
#include "sources/parquet/decode/value.hpp"

namespace headrace::pq {

/// An index waits in the slot of the value that it stands for.
template <class Out>
using IndexSlot = std::conditional_t<sizeof(Out) == 4, std::uint32_t, std::uint64_t>;

template <class Team, class Out>
HEADRACE_HD void unpack_indices(Page const& page, RunCursor cursor, int count, Out* out) {
  auto runs = value_runs(page);
  runs.resume(cursor);
  std::uint32_t const width = page.bit_width;
  auto const mask = low_mask(page.bit_width);
  runs.read(count, [&](RunPart const part, int before) {
    Out* const slots = out + before;
    if (part.packed == nullptr) {
      auto const index = same_bits<Out>(IndexSlot<Out>{part.repeated});
      for (int i = Team::rank(); i < part.count; i += Team::size()) slots[i] = index;
      return;
    }
    int const done = unpack_first<Team>(part, width, slots);
    HEADRACE_UNROLL(4)
    for (int i = done + Team::rank(); i < part.count; i += Team::size()) {
      auto const index = load_bits(part.packed, part.first_bit + i * width) & mask;
      slots[i] = same_bits<Out>(IndexSlot<Out>{index});
    }
  });
  Team::sync();
}

template <class Out>
HEADRACE_HD std::uint32_t index_in(Out slot) {
  return static_cast<std::uint32_t>(same_bits<IndexSlot<Out>>(slot));
}

/// Text is decoded to the number of its entry. Indices are in `out` already.
template <class Team>
HEADRACE_HD void read_entry_numbers(FragmentView const& fragment, Checkpoint const& from, int count,
                                    std::int64_t* out) {
  Page const& page = fragment.pages[from.page];
  for (int i = Team::rank(); i < count; i += Team::size()) {
    if (page.values == Values::plain) {
      out[i] = page.first_entry + from.position + i;
    } else if (index_in(out[i]) >= fragment.chunks[page.column].dictionary_size) {
      fragment.report(page, Damage::index);
    }
  }
}

/// Reads `count` values that are not null, from one page.
template <class Team, class Out>
HEADRACE_HD void read_page_values(FragmentView const& fragment, Chunk const& chunk,
                                  Checkpoint const& from, int count, Out* out) {
  Page const& page = fragment.pages[from.page];
  auto const encoding = page.values;
  if (encoding != Values::plain) unpack_indices<Team>(page, from.cursor, count, out);
  if (encoding == Values::boolean_runs) {
    for (int i = Team::rank(); i < count; i += Team::size()) out[i] = index_in(out[i]) != 0;
    return;
  }
  if (encoding == Values::indices && chunk.dictionary_size == 0) {
    return fragment.report(page, Damage::index);
  }

  if constexpr (std::is_integral_v<Out>) {
    if (chunk.kind == ValueKind::text) return read_entry_numbers<Team>(fragment, from, count, out);
  }

  bool overflow = false;
  std::uint32_t largest = 0;
  auto const scale = chunk.scale;
  auto const last = chunk.dictionary_size - 1;
  auto const* source =
      encoding == Values::plain ? page.data + page.values_offset : chunk.dictionary;
  std::uint32_t const first = from.position;
  with_kind(chunk.kind, [&](auto kind) {
    constexpr ValueKind fixed = decltype(kind)::value;
    if (encoding == Values::plain) {
      HEADRACE_UNROLL(4)
      for (int i = Team::rank(); i < count; i += Team::size()) {
        out[i] = read_value<fixed, Out>(source, first + i, scale, overflow);
      }
    } else {
      HEADRACE_UNROLL(4)
      for (int i = Team::rank(); i < count; i += Team::size()) {
        auto const index = index_in(out[i]);
        largest = greater(largest, index);
        out[i] = read_value<fixed, Out>(source, lesser(index, last), scale, overflow);
      }
    }
  });
  if (largest > last) fragment.report(page, Damage::index);
  if (overflow) fragment.report(page, Damage::time_range);
}

/// Moves `valid` packed values to their rows, last first, so that none is overwritten early.
template <class Team, class Out>
HEADRACE_HD void spread_nulls(std::uint32_t const* validity, int valid, Out* out) {
  constexpr Out null = std::numeric_limits<Out>::quiet_NaN();  // 0 for an integer.
  for (int word = tile_words - 1; word >= 0; --word) {
    auto const bits = validity == nullptr ? 0 : validity[word];
    valid -= count_ones(bits);
    for (int bit = 31 - Team::rank(); bit >= 0; bit -= Team::size()) {
      // A mask and not a branch, which random nulls would make the CPU mispredict.
      using Slot = IndexSlot<Out>;
      Slot const keep = Slot{0} - ((bits >> bit) & 1);
      auto const value = same_bits<Slot>(out[valid + count_ones(bits & low_mask(bit))]);
      Team::sync();
      out[word * 32 + bit] = same_bits<Out>((value & keep) | (same_bits<Slot>(null) & ~keep));
    }
  }
  Team::sync();
}

/// Null for a required column and for an absent one.
HEADRACE_HD std::uint32_t const* tile_validity(Chunk const& chunk, std::int64_t tile) {
  return chunk.validity == nullptr ? nullptr : chunk.validity + tile * tile_words;
}

/// `out` has room for a whole tile.
template <class Team, class Out>
HEADRACE_HD void decode_tile(FragmentView const& fragment, int column, std::int64_t tile,
                             Out* out) {
  Chunk const& chunk = fragment.chunks[column];
  auto const rows = rows_in_tile(fragment.rows, tile);
  auto const* validity = tile_validity(chunk, tile);
  auto from = chunk.kind == ValueKind::absent ? Checkpoint{} : chunk.checkpoints[tile];
  int valid = chunk.kind == ValueKind::absent ? 0 : rows;
  if (validity != nullptr) {
    valid = 0;
    for (int word = 0; word < tile_words; ++word) valid += count_ones(validity[word]);
  }

  for (int done = 0; done < valid;) {
    auto const count = lesser(valid - done, fragment.pages[from.page].valid_count - from.position);
    if (count > 0) read_page_values<Team>(fragment, chunk, from, count, out + done);
    done += count;
    from = {.page = from.page + 1, .position = 0, .cursor = {}};
  }
  Team::sync();
  if (valid < rows) spread_nulls<Team>(validity, valid, out);
}

struct PageDecoder : FragmentView {
  template <class Team, class Out>
  HEADRACE_HD void decode(int column, std::int64_t tile, Out* out) const {
    decode_tile<Team>(*this, column, tile, out);
  }

  [[nodiscard]] HEADRACE_HD std::uint32_t valid_bits(int column, std::int64_t row,
                                                     int count) const {
    Chunk const& chunk = chunks[column];
    if (chunk.kind == ValueKind::absent) return 0;
    return chunk.validity == nullptr ? low_mask(count) : chunk.validity[row / 32];
  }
};

}  // namespace headrace::pq
