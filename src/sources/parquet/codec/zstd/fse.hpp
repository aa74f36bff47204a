#pragma once

// Finite state entropy tables (RFC 8878, section 4.1). One thread builds them.

#include <array>
#include <cstdint>

#include "sources/parquet/codec/zstd/bit_reader.hpp"

namespace headrace::pq::zstd {

inline constexpr int most_fse_symbols = 53;

struct alignas(4) FseState {
  std::uint8_t symbol;
  std::uint8_t bits;
  std::uint16_t base;

  [[nodiscard]] HEADRACE_HD std::uint32_t next(BackwardBits& stream) const {
    return base + stream.take(bits);
  }
};

/// How many of a table's states each symbol has; -1 is one state, for a very rare symbol.
struct Distribution {
  std::array<std::int16_t, most_fse_symbols> counts;
  int symbols;
  int log_states;
};

/// Reads a table's description off the front of the input.
HEADRACE_HD bool read_distribution(Input& input, int most_symbols, int most_log,
                                   Distribution& out) {
  std::uint32_t bit = 0;
  auto const peek = [&](int count) {
    return bit < input.size * 8 ? load_bits(input.bytes, bit) & low_mask(count) : 0;
  };
  out.log_states = static_cast<int>(peek(4)) + 5;
  bit += 4;
  out.symbols = 0;
  if (out.log_states > most_log) return false;

  for (std::uint32_t left = 1U << out.log_states; left > 0;) {
    if (out.symbols == most_symbols) return false;
    // Values go from 0 to left + 1, and the smallest ones are a bit shorter.
    auto const bits = highest_bit(left + 1) + 1;
    auto const short_values = low_mask(bits) - (left + 1);
    auto value = peek(bits - 1);
    if (value < short_values) {
      bit += bits - 1;
    } else {
      value = peek(bits);
      if (value > low_mask(bits - 1)) value -= short_values;
      bit += bits;
    }
    out.counts[out.symbols++] = static_cast<std::int16_t>(static_cast<int>(value) - 1);
    left -= value == 0 ? 1 : value - 1;

    for (int more_zeros = value == 1 ? 3 : 0; more_zeros == 3; bit += 2) {
      more_zeros = static_cast<int>(peek(2));
      if (out.symbols + more_zeros > most_symbols) return false;
      for (int i = 0; i < more_zeros; ++i) out.counts[out.symbols++] = 0;
    }
  }
  return drop(input, ceil_div(bit, 8U));
}

/// Uses up the distribution, whose counts add up to the number of states.
HEADRACE_HD void build_fse_table(Distribution& distribution, FseState* table) {
  auto& counts = distribution.counts;
  auto const states = 1 << distribution.log_states;
  auto common = states;
  for (int symbol = 0; symbol < distribution.symbols; ++symbol) {
    if (counts[symbol] < 0) table[--common].symbol = static_cast<std::uint8_t>(symbol);
  }
  auto const stride = states / 2 + states / 8 + 3;
  int at = 0;
  for (int symbol = 0; symbol < distribution.symbols; ++symbol) {
    for (int i = 0; i < counts[symbol]; ++i) {
      table[at].symbol = static_cast<std::uint8_t>(symbol);
      at = (at + stride) & (states - 1);
      while (at >= common) at = (at + stride) & (states - 1);
    }
    if (counts[symbol] < 0) counts[symbol] = 1;
  }
  for (int state = 0; state < states; ++state) {
    auto const rank = static_cast<std::uint32_t>(counts[table[state].symbol]++);
    auto const bits = distribution.log_states - highest_bit(rank);
    table[state].bits = static_cast<std::uint8_t>(bits);
    table[state].base = static_cast<std::uint16_t>((rank << bits) - states);
  }
}

}  // namespace headrace::pq::zstd
