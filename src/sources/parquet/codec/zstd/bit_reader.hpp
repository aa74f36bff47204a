#pragma once

#include <cstdint>

#include "sources/parquet/codec/output.hpp"

namespace headrace::pq::zstd {

/// `value` is not 0.
HEADRACE_HD int highest_bit(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(static_cast<int>(value));
#else
  return 31 - __builtin_clz(value);
#endif
}

/// Zstandard's entropy-coded streams are read from their last bit to their first. Before the
/// first there are zeros without end, so a decoder checks `bits_left` only when it is done.
class BackwardBits {
 public:
  /// The stream is at most a block long, and ends in a marker bit.
  HEADRACE_HD explicit BackwardBits(Input stream)
      : bytes_{stream.bytes}, unread_{static_cast<int>(stream.size)} {
    std::uint32_t const last = stream.size > 0 ? stream.bytes[stream.size - 1] : 0;
    next_ = fetch();
    refill();
    skip(last == 0 ? 0 : 8 - highest_bit(last));
    if (last == 0) unread_ = -overrun;
    refill();
  }

  /// Afterwards 32 bits can be taken.
  HEADRACE_HD void refill() {
    if (held_ > 32) return;
    window_ |= std::uint64_t{next_} << (32 - held_);
    held_ += 32;
    unread_ -= 4;
    // A word ahead, so that its load is over when it is needed.
    next_ = fetch();
  }

  [[nodiscard]] HEADRACE_HD std::uint32_t peek(int count) const {
    return static_cast<std::uint32_t>((window_ >> 32) >> (32 - count));
  }

  HEADRACE_HD void skip(int count) {
    window_ <<= count;
    held_ -= count;
  }

  HEADRACE_HD std::uint32_t take(int count) {
    auto const value = peek(count);
    skip(count);
    return value;
  }

  /// Negative if more were taken than there are.
  [[nodiscard]] HEADRACE_HD int bits_left() const { return unread_ * 8 + held_; }

 private:
  static constexpr int overrun = 16;

  [[nodiscard]] HEADRACE_HD std::uint32_t fetch() const {
    if (unread_ >= 4) return load32(bytes_ + unread_ - 4);
    return unread_ > 0 ? load32(bytes_) << (8 * (4 - unread_)) : 0;
  }

  std::uint8_t const* bytes_;
  int unread_;
  std::uint64_t window_ = 0;  ///< From the top bit down.
  int held_ = 0;
  std::uint32_t next_ = 0;
};

/// Takes `count` bytes off the front. False if there are not that many.
HEADRACE_HD bool split_off(Input& input, std::uint32_t count, Input& front) {
  if (count > input.size) return false;
  front = {.bytes = input.bytes, .size = count};
  input = {.bytes = input.bytes + count, .size = input.size - count};
  return true;
}

HEADRACE_HD bool drop(Input& input, std::uint32_t count) {
  Input unused;
  return split_off(input, count, unused);
}

}  // namespace headrace::pq::zstd
