#pragma once

// The one sequential walk over a page. It checks the structure, turns the levels into a bitmap
// and leaves a checkpoint at each tile, after which tiles decode in any order without checks.

#include <cstdint>

#include "core/bits.hpp"
#include "sources/parquet/decode/page.hpp"
#include "sources/parquet/decode/runs.hpp"

namespace headrace::pq {

/// Sets `values_offset` to where the levels end. False if that is beyond the page.
HEADRACE_HD bool open_levels(Page& page, RunReader& levels) {
  auto start = page.repetition_bytes;
  auto bytes = page.level_bytes - start;
  if (page.levels == Levels::runs_after_length) {
    if (page.size < 4) return false;
    start = 4;
    bytes = load32(page.data);
  } else if (page.levels == Levels::bit_packed) {
    bytes = ceil_div<std::uint32_t>(page.count, 8);
  }
  if (bytes > page.size - start) return false;
  page.values_offset = start + bytes;
  levels = RunReader{page.data + start, bytes, 1};
  if (page.levels == Levels::bit_packed) levels.assume_packed(page.count);
  return true;
}

/// Moves `values_offset` past what stands before the runs. A page of nulls may lack that.
HEADRACE_HD bool open_values(Page& page) {
  if (!is_runs(page.values) || page.values_offset == page.size) return true;
  if (page.values == Values::indices) {
    page.bit_width = page.data[page.values_offset++];
    return page.bit_width <= 32;
  }
  page.bit_width = 1;
  page.values_offset += 4;
  return page.values_offset <= page.size;
}

HEADRACE_HD RunReader value_runs(Page const& page) {
  return {page.data + page.values_offset, page.size - page.values_offset, page.bit_width};
}

/// Reads `count` levels into the bitmap, if there is one. Returns how many are valid, or -1.
HEADRACE_HD int read_levels(RunReader& levels, int count, std::uint32_t* bitmap, std::int64_t row) {
  int valid = 0;
  bool const complete = levels.read(count, [&](RunPart const& part, int before) {
    if (part.packed == nullptr && part.repeated == 0) return;
    for (int done = 0; done < part.count;) {
      auto const at = row + before + done;
      auto const taken = lesser(part.count - done, 32 - static_cast<int>(at & 31));
      auto bits = low_mask(taken);
      if (part.packed != nullptr) bits &= load_bits(part.packed, part.first_bit + done);
      if (bitmap != nullptr) put_bits(bitmap, at, bits, taken);
      valid += count_ones(bits);
      done += taken;
    }
  });
  return complete ? valid : -1;
}

HEADRACE_HD void index_page(FragmentView const& fragment, int page_number) {
  Page page = fragment.pages[page_number];
  if (page.values == Values::dictionary) return;
  Chunk const chunk = fragment.chunks[page.column];
  RunReader levels{nullptr, 0, 1};
  if (!open_levels(page, levels)) return fragment.report(page, Damage::levels);
  if (!open_values(page)) return fragment.report(page, Damage::values);
  auto values = value_runs(page);

  int position = 0;
  auto const end = page.first_row + page.count;
  for (auto row = page.first_row; row < end;) {
    bool const inside = row >= 0 && row < fragment.rows;
    auto const in_tile = static_cast<int>(row & (tile_rows - 1));
    auto stop = lesser(end, row - in_tile + tile_rows);
    if (inside) stop = lesser(stop, fragment.rows);
    if (inside && in_tile == 0) {
      chunk.checkpoints[row / tile_rows] = {
          .page = page_number, .position = position, .cursor = values.cursor()};
    }
    auto valid = static_cast<int>(stop - row);
    if (page.levels != Levels::none) {
      valid = read_levels(levels, valid, inside ? chunk.validity : nullptr, row);
      if (valid < 0) return fragment.report(page, Damage::levels);
    }
    if (is_runs(page.values) && !values.skip(valid)) {
      return fragment.report(page, Damage::values);
    }
    position += valid;
    row = stop;
  }
  if (page.values == Values::plain && std::int64_t{position} * stored_bits(chunk.kind) >
                                          std::int64_t{page.size - page.values_offset} * 8) {
    return fragment.report(page, Damage::values);
  }
  page.valid_count = position;
  fragment.pages[page_number] = page;
}

}  // namespace headrace::pq
