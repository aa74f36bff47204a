#pragma once

#include <cstdint>

#include "core/bits.hpp"
#include "sources/parquet/decode/page.hpp"

namespace headrace::pq {

/// Consecutive values of one run: bit-packed ones, or one value repeated.
struct RunPart {
  std::uint8_t const* packed;  ///< Null for a repeated value.
  std::uint32_t first_bit;
  std::uint32_t repeated;
  int count;
};

/// Reads Parquet's RLE/bit-packed hybrid encoding, never beyond its bytes and their padding.
class RunReader {
 public:
  HEADRACE_HD RunReader(std::uint8_t const* bytes, std::uint32_t size, std::uint32_t bit_width)
      : bytes_{bytes}, size_{size}, bit_width_{bit_width} {}

  /// For bytes that are one bit-packed run without a header.
  HEADRACE_HD void assume_packed(std::uint32_t count) {
    count_ = count;
    packed_ = true;
    next_ = size_;
  }

  [[nodiscard]] HEADRACE_HD RunCursor cursor() const {
    return consumed_ == count_ ? RunCursor{.offset = next_, .consumed = 0}
                               : RunCursor{.offset = header_, .consumed = consumed_};
  }

  /// On a new reader, with a cursor from the same bytes.
  HEADRACE_HD void resume(RunCursor cursor) {
    next_ = cursor.offset;
    if (cursor.consumed > 0) start_next_run();
    consumed_ = cursor.consumed;
  }

  /// Calls `visit(part, values_before)` over the next `count` values. False if they are not there.
  template <class Visit>
  HEADRACE_HD bool read(int count, Visit visit) {
    for (int done = 0; done < count;) {
      if (consumed_ == count_ && !start_next_run()) return false;
      auto const taken = lesser<std::uint32_t>(count - done, count_ - consumed_);
      auto const bit = std::uint64_t{consumed_} * bit_width_;
      visit(RunPart{.packed = packed_ ? bytes_ + body_ + bit / 8 : nullptr,
                    .first_bit = static_cast<std::uint32_t>(bit % 8),
                    .repeated = repeated_,
                    .count = static_cast<int>(taken)},
            done);
      consumed_ += taken;
      done += static_cast<int>(taken);
    }
    return true;
  }

  HEADRACE_HD bool skip(int count) {
    return read(count, [](RunPart const&, int) {});
  }

 private:
  HEADRACE_HD bool start_next_run() {
    header_ = body_ = next_;
    consumed_ = count_ = 0;
    std::uint32_t header = 0;
    for (int shift = 0;; shift += 7) {
      if (body_ >= size_ || shift > 28) return false;
      std::uint32_t const byte = bytes_[body_++];
      header |= (byte & 0x7F) << shift;
      if (byte < 0x80) break;
    }
    auto const room = size_ - body_;
    packed_ = (header & 1) != 0;
    if (packed_) {
      auto const groups = lesser<std::uint32_t>(header >> 1, 1U << 28);
      auto const bytes = std::uint64_t{groups} * bit_width_;
      // Some writers do not pad the last group.
      count_ = bytes <= room ? groups * 8
                             : static_cast<std::uint32_t>(std::uint64_t{room} * 8 / bit_width_);
      next_ = body_ + static_cast<std::uint32_t>(lesser<std::uint64_t>(bytes, room));
    } else {
      auto const bytes = (bit_width_ + 7) / 8;
      if (bytes > room) return false;
      repeated_ = load32(bytes_ + body_) & low_mask(static_cast<int>(bytes * 8));
      if (repeated_ > low_mask(static_cast<int>(bit_width_))) return false;
      count_ = header >> 1;
      next_ = body_ + bytes;
    }
    return count_ > 0;
  }

  std::uint8_t const* bytes_;
  std::uint32_t size_;
  std::uint32_t bit_width_;

  // The current run; the first three are offsets.
  std::uint32_t header_ = 0;
  std::uint32_t body_ = 0;
  std::uint32_t next_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t consumed_ = 0;
  std::uint32_t repeated_ = 0;
  bool packed_ = false;
};

}  // namespace headrace::pq
