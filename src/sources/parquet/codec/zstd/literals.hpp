#pragma once

// A block's literals section (RFC 8878, sections 3.1.1.3.1 and 4.2).

#include <array>
#include <cstdint>

#include "sources/parquet/codec/zstd/fse.hpp"

namespace headrace::pq::zstd {

inline constexpr std::uint32_t largest_block = 128 << 10;

struct Huffman {
  static constexpr int longest_code = 11;

  struct alignas(2) Code {
    std::uint8_t symbol;
    std::uint8_t bits;
  };

  std::array<Code, 1 << longest_code> codes;  ///< By the next `depth` bits.
  int depth;                                  ///< 0 until a block has described a tree.
};

/// Room for describing a table.
struct TableScratch {
  Distribution distribution;
  std::array<FseState, 64> weight_states;
  std::array<std::uint8_t, 260> weights;
  std::array<std::uint16_t, 16> starts;
};

/// Returns how many weights there are, or 0 if they are damaged.
HEADRACE_HD int read_weights(Input& input, TableScratch& scratch) {
  constexpr int most_weights = 255;
  if (input.size == 0) return 0;
  int const header = input.bytes[0];
  Input body;
  if (!drop(input, 1) || !split_off(input, header < 128 ? header : (header - 126) / 2, body))
    return 0;
  if (header >= 128) {
    for (int i = 0; i < header - 127; ++i) {
      scratch.weights[i] = (body.bytes[i / 2] >> (i % 2 == 0 ? 4 : 0)) & 15;
    }
    return header - 127;
  }

  if (!read_distribution(body, Huffman::longest_code + 1, 6, scratch.distribution)) return 0;
  auto const& table = scratch.weight_states;
  build_fse_table(scratch.distribution, scratch.weight_states.data());
  BackwardBits stream{body};
  // Two states take turns, until one of them runs off the start.
  auto state = stream.take(scratch.distribution.log_states);
  auto other = stream.take(scratch.distribution.log_states);
  int count = 0;
  while (stream.bits_left() >= 0 && count < most_weights) {
    stream.refill();
    scratch.weights[count++] = table[state].symbol;
    auto const advanced = table[state].next(stream);
    state = other;
    other = advanced;
  }
  scratch.weights[count] = table[state].symbol;
  return count > 0 && count < most_weights ? count + 1 : 0;
}

HEADRACE_HD bool read_huffman(Input& input, Huffman& tree, TableScratch& scratch) {
  auto const listed = read_weights(input, scratch);
  std::uint32_t total = 0;
  for (int i = 0; i < listed; ++i) total += (1U << scratch.weights[i]) / 2;
  if (total == 0 || total >= 1U << Huffman::longest_code) return false;
  // The last symbol has the weight that completes the tree.
  tree.depth = highest_bit(total) + 1;
  auto const missing = (1U << tree.depth) - total;
  if (count_ones(missing) != 1) return false;
  scratch.weights[listed] = static_cast<std::uint8_t>(highest_bit(missing) + 1);

  // Lighter symbols come first.
  auto& starts = scratch.starts;
  for (auto& start : starts) start = 0;
  for (int i = 0; i <= listed; ++i) starts[scratch.weights[i] + 1] += (1 << scratch.weights[i]) / 2;
  for (int weight = 1; weight <= tree.depth; ++weight) starts[weight] += starts[weight - 1];
  for (int symbol = 0; symbol <= listed; ++symbol) {
    int const weight = scratch.weights[symbol];
    int const first = starts[weight];
    int const end = starts[weight] += (1 << weight) / 2;
    for (int i = first; i < end; ++i) {
      tree.codes[i] = {.symbol = static_cast<std::uint8_t>(symbol),
                       .bits = static_cast<std::uint8_t>(tree.depth + 1 - weight)};
    }
  }
  return true;
}

HEADRACE_HD bool decode_huffman(Input coded, Huffman const& tree, std::uint8_t* to,
                                std::uint32_t count) {
  BackwardBits stream{coded};
  auto const depth = tree.depth;
  auto const next = [&] {
    auto const code = tree.codes[stream.peek(depth)];
    stream.skip(code.bits);
    return code.symbol;
  };
  for (std::uint32_t i = 0; i + 1 < count; i += 2) {
    auto const first = next();
    auto const second = next();
    stream.refill();
    to[i] = first;
    to[i + 1] = second;
  }
  if (count % 2 != 0) to[count - 1] = next();
  return stream.bits_left() == 0;
}

struct LiteralsHeader {
  enum class Kind : std::uint8_t { raw, repeated, new_tree, old_tree };

  Kind kind = Kind::raw;
  std::uint32_t count = 0;
  int streams = 1;
  Input body;
};

HEADRACE_HD bool read_literals_header(Input& block, LiteralsHeader& header) {
  using Kind = LiteralsHeader::Kind;
  auto const bits = load64(block.bytes);
  header.kind = static_cast<Kind>(bits & 3);
  auto const format = static_cast<int>((bits >> 2) & 3);
  auto const sizes = bits >> 4;
  std::uint32_t header_bytes = 1;
  std::uint32_t body_bytes = 1;
  if (header.kind >= Kind::new_tree) {
    auto const width = format < 2 ? 10 : 6 + 4 * format;
    header.count = sizes & low_mask(width);
    header.streams = format == 0 ? 1 : 4;
    body_bytes = (sizes >> width) & low_mask(width);
    header_bytes = (4 + 2 * width) / 8;
  } else {
    if (format % 2 != 0) header_bytes = format == 1 ? 2 : 3;
    header.count = format % 2 == 0 ? (bits >> 3) & 31 : sizes & low_mask(format == 1 ? 12 : 20);
    if (header.kind == Kind::raw) body_bytes = header.count;
  }
  return header.count <= largest_block && drop(block, header_bytes) &&
         split_off(block, body_bytes, header.body);
}

/// Each of up to four members decodes a stream. False for one whose stream is damaged.
template <class Team>
HEADRACE_HD bool decode_streams(LiteralsHeader header, Huffman const& tree, std::uint8_t* to) {
  auto const lengths = load64(header.body.bytes);
  auto const each = ceil_div<std::uint32_t>(header.count, header.streams);
  if (header.streams > 1 && (!drop(header.body, 6) || 3 * each > header.count)) return false;
  for (int mine = Team::rank(); mine < header.streams; mine += Team::size()) {
    auto rest = header.body;
    Input coded;
    for (int i = 0; i <= mine; ++i) {
      auto const length = i + 1 == header.streams ? rest.size : (lengths >> (16 * i)) & 0xFFFF;
      if (!split_off(rest, static_cast<std::uint32_t>(length), coded)) return false;
    }
    auto const first = mine * each;
    if (!decode_huffman(coded, tree, to + first, lesser(each, header.count - first))) return false;
  }
  return true;
}

}  // namespace headrace::pq::zstd
