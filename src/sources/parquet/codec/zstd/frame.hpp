#pragma once

// Zstandard's frames and blocks (RFC 8878, section 3.1).

#include <cstdint>

#include "core/xxh64.hpp"
#include "sources/parquet/codec/zstd/literals.hpp"
#include "sources/parquet/codec/zstd/sequences.hpp"

namespace headrace::pq::zstd {

/// A team's fast memory.
struct Tables {
  Huffman huffman;
  SequenceTables sequences;
  TableScratch scratch;
};

/// Passes over the sizes: the page header has the output's, and all of it is the window.
HEADRACE_HD bool read_frame_header(Input& input, bool& has_checksum) {
  constexpr std::uint32_t magic = 0xFD2FB528;
  std::uint32_t const descriptor = input.bytes[4];
  if (load32(input.bytes) != magic || (descriptor & 8) != 0) return false;
  has_checksum = (descriptor & 4) != 0;
  auto const single_segment = (descriptor >> 5) & 1;
  auto const dictionary_bytes = (1U << (descriptor & 3)) / 2;
  auto const size_bytes = descriptor >> 6 == 0 ? single_segment : 1U << (descriptor >> 6);
  return drop(input, 6 - single_segment) &&
         (load32(input.bytes) & low_mask(static_cast<int>(8 * dictionary_bytes))) == 0 &&
         drop(input, dictionary_bytes + size_bytes);
}

template <class Team>
class Decoder {
 public:
  HEADRACE_HD Decoder(Tables& tables, Output<Team>& output) : tables_{&tables}, output_{&output} {}

  /// True if the input is sound and fills the output exactly.
  HEADRACE_HD bool decode(Input input) {
    while (input.size > 0) {
      if (!decode_frame(input)) return false;
    }
    return output_->room() == 0;
  }

 private:
  /// The first member reads from the input, and all learn how far it got.
  template <class Read>
  HEADRACE_HD bool alone(Input& input, Read read) {
    Team::sync();
    auto own = input;  // NOLINT(misc-const-correctness): some readers consume it.
    std::uint32_t used = 0;
    if (Team::rank() == 0) used = read(own) ? input.size - own.size : ~0U;
    Team::sync();
    return drop(input, Team::from_first(used));
  }

  HEADRACE_HD bool decode_frame(Input& input) {
    constexpr std::uint32_t skippable_magic = 0x184D2A50;
    if ((load32(input.bytes) & ~15U) == skippable_magic) {
      auto const size = load32(input.bytes + 4);
      return drop(input, 8) && drop(input, size);
    }
    bool has_checksum = false;
    if (!read_frame_header(input, has_checksum)) return false;
    auto const start = output_->filled();
    recent_ = {};
    alone(input, [&](Input const&) {
      tables_->huffman.depth = 0;
      start_frame(tables_->sequences);
      return true;
    });
    for (bool last = false; !last;) {
      auto const header = load32(input.bytes) & 0xFFFFFF;
      last = (header & 1) != 0;
      if (!drop(input, 3) || !decode_block(input, (header >> 1) & 3, header >> 3)) return false;
    }
    if (!has_checksum) return true;
    output_->flush();
    auto const hash = xxh64(output_->data() + start, output_->filled() - start);
    return load32(input.bytes) == static_cast<std::uint32_t>(hash) && drop(input, 4);
  }

  HEADRACE_HD bool decode_block(Input& input, std::uint32_t type, std::uint32_t size) {
    enum : std::uint8_t { raw, repeated, compressed };
    Input body;
    if (type > compressed || size > largest_block ||
        !split_off(input, type == repeated ? 1 : size, body)) {
      return false;
    }
    if (type == repeated) {
      return size == 0 || (output_->append(body.bytes, 1) && output_->repeat(1, size - 1));
    }
    auto literals = body;
    if (type == compressed && !(read_literals(body, literals) && read_sequences(body, literals))) {
      return false;
    }
    return output_->append(literals.bytes, literals.size);
  }

  HEADRACE_HD bool read_literals(Input& block, Input& literals) {
    using Kind = LiteralsHeader::Kind;
    LiteralsHeader header;
    if (!read_literals_header(block, header) || header.count > output_->room()) return false;
    literals = header.body;
    if (header.kind == Kind::raw) return true;

    // Staged copies still point at the previous block's literals.
    output_->flush();
    auto* const room = output_->tail(header.count);
    literals = {.bytes = room, .size = header.count};
    bool sound = true;
    if (header.kind == Kind::repeated) {
      for (std::uint32_t i = Team::rank(); i < header.count; i += Team::size()) {
        room[i] = header.body.bytes[0];
      }
    } else {
      auto const read_tree = [&](Input& own) {
        return read_huffman(own, tables_->huffman, tables_->scratch);
      };
      if (header.kind == Kind::new_tree && !alone(header.body, read_tree)) return false;
      sound = tables_->huffman.depth > 0 && decode_streams<Team>(header, tables_->huffman, room);
    }
    Team::sync();
    return Team::all(sound);
  }

  HEADRACE_HD bool read_sequences(Input block, Input& literals) {
    std::uint32_t count = 0;
    if (!read_sequence_count(block, count)) return false;
    if (count == 0) return block.size == 0;
    auto const read = [&](Input& own) {
      return read_tables(own, tables_->sequences, tables_->scratch.distribution);
    };
    return alone(block, read) &&
           run_sequences(block, count, tables_->sequences, recent_, literals, *output_);
  }

  Tables* tables_;
  Output<Team>* output_;
  RecentDistances recent_;
};

}  // namespace headrace::pq::zstd
