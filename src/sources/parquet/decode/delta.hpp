#pragma once

// DELTA_BINARY_PACKED. Every member of the team reads the headers, and they share the values.

#include <cstdint>

#include "core/bits.hpp"

namespace headrace::pq {

class DeltaReader {
 public:
  HEADRACE_HD DeltaReader(std::uint8_t const* bytes, std::uint32_t size)
      : bytes_{bytes}, size_{size} {}

  /// False unless the bytes hold `count` values. Sums wrap, as the format wants.
  template <class Team, class Word>
  HEADRACE_HD bool read(Word* out, std::uint32_t count) {
    auto const block_values = varint();
    auto const miniblocks = varint();
    auto const total = varint();
    last_ = zigzag();
    if (failed_ || total != count || miniblocks == 0 || block_values > most_block_values) {
      return false;
    }
    auto const values = static_cast<std::uint32_t>(block_values / miniblocks);
    if (values == 0 || values % 8 != 0) return false;
    if (Team::rank() == 0) out[0] = static_cast<Word>(last_);

    for (std::uint32_t done = 1; done < count;) {
      auto const least = zigzag();
      auto const* widths = bytes_ + at_;
      if (!advance(miniblocks)) return false;
      for (std::uint32_t i = 0; i < miniblocks && done < count; ++i) {
        auto const taken = lesser(values, count - done);
        auto const* packed = bytes_ + at_;
        if (widths[i] > 64 || !advance(ceil_div(taken * widths[i], 8U))) return false;
        add_miniblock<Team>(packed, widths[i], least, taken, out + done);
        done += taken;
      }
    }
    return true;
  }

 private:
  /// Keeps a miniblock's bits within 32-bit counts.
  static constexpr std::uint64_t most_block_values = 1 << 24;

  template <class Team, class Word>
  HEADRACE_HD void add_miniblock(std::uint8_t const* packed, int width, std::uint64_t least,
                                 std::uint32_t count, Word* out) {
    for (std::uint32_t first = 0; first < count; first += Team::size()) {
      auto const i = first + Team::rank();
      std::uint64_t delta = 0;
      if (i < count) {
        delta = load_bits(packed, i * width) & low_mask(lesser(width, 32));
        if (width > 32) {
          delta |= std::uint64_t{load_bits(packed, i * width + 32) & low_mask(width - 32)} << 32;
        }
        delta += least;
      }
      auto const value = last_ + Team::running_sum(delta);
      if (i < count) out[i] = static_cast<Word>(value);
      last_ = Team::from_last(value);
    }
  }

  HEADRACE_HD bool advance(std::uint64_t bytes) {
    failed_ = failed_ || bytes > size_ - at_;
    if (!failed_) at_ += static_cast<std::uint32_t>(bytes);
    return !failed_;
  }

  HEADRACE_HD std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && advance(1); shift += 7) {
      std::uint64_t const byte = bytes_[at_ - 1];
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  HEADRACE_HD std::uint64_t zigzag() {
    auto const folded = varint();
    return (folded >> 1) ^ (0 - (folded & 1));
  }

  std::uint8_t const* bytes_;
  std::uint32_t size_;
  std::uint32_t at_ = 0;
  std::uint64_t last_ = 0;
  bool failed_ = false;
};

}  // namespace headrace::pq
