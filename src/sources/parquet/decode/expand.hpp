#pragma once

// Encodings that can be read only from their start become ones that tiles can enter anywhere.

#include <cstdint>

#include "sources/parquet/decode/delta.hpp"
#include "sources/parquet/decode/page_index.hpp"

namespace headrace::pq {

/// Notes where each of `count` texts starts. False if they are not all there.
HEADRACE_HD bool list_texts(Page const& page, std::int32_t count) {
  auto** const entries = reinterpret_cast<std::uint8_t const**>(page.expansion);
  auto const* at = page.data + page.values_offset;
  auto room = page.size - page.values_offset;
  for (std::int32_t i = 0; i < count; ++i) {
    if (room < 4) return false;
    auto const length = load32(at);
    if (length > room - 4) return false;
    entries[i] = at;
    at += 4 + length;
    room -= 4 + length;
  }
  return true;
}

template <class Team>
HEADRACE_HD bool join_byte_streams(Page const& page, std::uint32_t width) {
  std::uint32_t const count = page.valid_count;
  if (std::uint64_t{count} * width != page.size - page.values_offset) return false;
  auto const* const streams = page.data + page.values_offset;
  for (std::uint32_t i = Team::rank(); i < count; i += Team::size()) {
    for (std::uint32_t byte = 0; byte < width; ++byte) {
      page.expansion[i * width + byte] = streams[byte * count + i];
    }
  }
  return true;
}

template <class Team>
HEADRACE_HD bool sum_deltas(Page const& page, std::uint32_t width) {
  DeltaReader reader{page.data + page.values_offset, page.size - page.values_offset};
  return width == 4
             ? reader.read<Team>(reinterpret_cast<std::uint32_t*>(page.expansion), page.valid_count)
             : reader.read<Team>(reinterpret_cast<std::uint64_t*>(page.expansion),
                                 page.valid_count);
}

template <class Team>
HEADRACE_HD void index_and_expand(FragmentView const& fragment, int page_number) {
  if (Team::rank() == 0) index_page(fragment, page_number);
  Team::sync();
  if (fragment.pages[page_number].expansion == nullptr) return;
  // Its count of valid values stays 0 if indexing found damage.
  Page page = fragment.pages[page_number];
  auto const kind = fragment.chunks[page.column].kind;
  Team::sync();

  if (kind == ValueKind::text) {
    auto const count = page.values == Values::dictionary ? page.count : page.valid_count;
    if (Team::rank() == 0 && !list_texts(page, count)) fragment.report(page, Damage::values);
    return;
  }
  if (page.valid_count == 0) return;
  std::uint32_t const width = stored_bits(kind) / 8;
  bool const sound = page.values == Values::deltas ? sum_deltas<Team>(page, width)
                                                   : join_byte_streams<Team>(page, width);
  if (!sound) return fragment.report(page, Damage::values);
  page.values = Values::plain;
  page.data = page.expansion;
  page.values_offset = 0;
  if (Team::rank() == 0) fragment.pages[page_number] = page;
}

}  // namespace headrace::pq
