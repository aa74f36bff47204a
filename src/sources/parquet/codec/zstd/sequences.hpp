#pragma once

// A block's sequences section (RFC 8878, sections 3.1.1.3.2 to 3.1.1.5).

#include <array>
#include <cstdint>

#include "sources/parquet/codec/zstd/fse.hpp"

namespace headrace::pq::zstd {

/// In the order in which their tables are described.
enum class Field : std::uint8_t { literal_length, offset, match_length };

template <int MostLog>
struct FseTable {
  std::array<FseState, 1 << MostLog> states;
  int log_states;  ///< -1 until a block has described the table.
};

/// What a length's symbol stands for: the base plus this many more bits.
struct LengthCode {
  std::uint32_t base : 24;
  std::uint32_t bits : 8;
};

struct SequenceTables {
  FseTable<9> literal_lengths;
  FseTable<8> offsets;
  FseTable<9> match_lengths;
  std::array<LengthCode, 36> literal_length_codes;
  std::array<LengthCode, 53> match_length_codes;
};

/// The format's tables, a digit for each symbol: a string is in reach of both devices.
HEADRACE_HD void fill_length_codes(LengthCode* codes, std::uint32_t base, char const* extra_bits) {
  for (; *extra_bits != '\0'; ++extra_bits) {
    auto const bits = static_cast<std::uint8_t>(*extra_bits - (*extra_bits < 'a' ? '0' : 'a' - 10));
    codes->base = base;
    codes++->bits = bits;
    base += 1U << bits;
  }
}

HEADRACE_HD void start_frame(SequenceTables& tables) {
  tables.literal_lengths.log_states = tables.offsets.log_states = tables.match_lengths.log_states =
      -1;
  fill_length_codes(tables.literal_length_codes.data(), 0, "00000000000000001111223346789abcdefg");
  fill_length_codes(tables.match_length_codes.data(), 3,
                    "0000000000000000000000000000000011112233445789abcdefg");
}

/// A dot is a count of -1.
HEADRACE_HD void predefined_distribution(Field field, Distribution& out) {
  char const* counts = "1432222221111111111111111111111111111111111111.......";
  if (field == Field::literal_length) counts = "43222222222221112222222223211111....";
  if (field == Field::offset) counts = "111111222111111111111111.....";
  out.log_states = field == Field::offset ? 5 : 6;
  for (out.symbols = 0; *counts != '\0'; ++counts) {
    out.counts[out.symbols++] = static_cast<std::int16_t>(*counts == '.' ? -1 : *counts - '0');
  }
}

template <int MostLog>
HEADRACE_HD bool read_table(Input& input, std::uint32_t modes, Field field, int most_symbols,
                            FseTable<MostLog>& table, Distribution& scratch) {
  enum class Mode : std::uint8_t { predefined, one_symbol, described, as_before };
  auto const mode = static_cast<Mode>((modes >> (6 - 2 * static_cast<int>(field))) & 3);
  if (mode == Mode::as_before) return table.log_states >= 0;
  if (mode == Mode::one_symbol) {
    table.states[0] = {.symbol = input.bytes[0], .bits = 0, .base = 0};
    table.log_states = 0;
    return table.states[0].symbol < most_symbols && drop(input, 1);
  }
  if (mode == Mode::predefined) {
    predefined_distribution(field, scratch);
  } else if (!read_distribution(input, most_symbols, MostLog, scratch)) {
    return false;
  }
  table.log_states = scratch.log_states;
  build_fse_table(scratch, table.states.data());
  return true;
}

HEADRACE_HD bool read_tables(Input& input, SequenceTables& tables, Distribution& scratch) {
  std::uint32_t const modes = input.bytes[0];
  return drop(input, 1) && (modes & 3) == 0 &&
         read_table(input, modes, Field::literal_length, 36, tables.literal_lengths, scratch) &&
         read_table(input, modes, Field::offset, 32, tables.offsets, scratch) &&
         read_table(input, modes, Field::match_length, 53, tables.match_lengths, scratch);
}

HEADRACE_HD bool read_sequence_count(Input& input, std::uint32_t& count) {
  auto const bytes = load32(input.bytes);
  count = bytes & 0xFF;
  if (count < 128) return drop(input, 1);
  if (count < 255) {
    count = ((count - 128) << 8) + ((bytes >> 8) & 0xFF);
    return drop(input, 2);
  }
  count = ((bytes >> 8) & 0xFFFF) + 0x7F00;
  return drop(input, 3);
}

/// The three latest distances, which a sequence can name in place of a new one.
struct RecentDistances {
  std::uint32_t first = 1;
  std::uint32_t second = 4;
  std::uint32_t third = 8;

  HEADRACE_HD std::uint32_t resolve(std::uint32_t offset, bool has_literals) {
    auto const choice = offset > 3 ? 4 : offset - (has_literals ? 1 : 0);
    if (choice == 0) return first;
    auto distance = choice == 3 ? first - 1 : offset - 3;
    if (choice <= 2) distance = choice == 1 ? second : third;
    if (choice > 1) third = second;
    second = first;
    first = distance;
    return distance;
  }
};

/// Takes the literals that it uses off the front of `literals`.
template <class Team>
HEADRACE_HD bool run_sequences(Input coded, std::uint32_t count, SequenceTables const& tables,
                               RecentDistances& recent, Input& literals, Output<Team>& output) {
  BackwardBits stream{coded};
  auto literal_state =
      tables.literal_lengths.states[stream.take(tables.literal_lengths.log_states)];
  auto offset_state = tables.offsets.states[stream.take(tables.offsets.log_states)];
  auto match_state = tables.match_lengths.states[stream.take(tables.match_lengths.log_states)];
  while (count-- > 0) {
    auto const match_code = tables.match_length_codes[match_state.symbol];
    auto const literal_code = tables.literal_length_codes[literal_state.symbol];
    stream.refill();
    auto const offset = (1U << offset_state.symbol) + stream.take(offset_state.symbol);
    stream.refill();
    auto const match_length = match_code.base + stream.take(match_code.bits);
    auto const literal_length = literal_code.base + stream.take(literal_code.bits);
    if (count > 0) {
      stream.refill();
      literal_state = tables.literal_lengths.states[literal_state.next(stream)];
      match_state = tables.match_lengths.states[match_state.next(stream)];
      offset_state = tables.offsets.states[offset_state.next(stream)];
    }
    Input taken;
    if (!split_off(literals, literal_length, taken) ||
        (taken.size > 0 && !output.append(taken.bytes, taken.size)) ||
        !output.repeat(recent.resolve(offset, literal_length > 0), match_length)) {
      return false;
    }
  }
  return stream.bits_left() == 0;
}

}  // namespace headrace::pq::zstd
