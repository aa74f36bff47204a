#pragma once

// What the decompressors share. They are ours because nvCOMP's read out of bounds on damaged
// input. All members of a team parse the same bytes, and divide the copying between them.

#include <cstdint>
#include <cstring>

#include "core/bits.hpp"

namespace headrace::pq {

/// Followed by `load_padding` readable bytes.
struct Input {
  std::uint8_t const* bytes = nullptr;
  std::uint32_t size = 0;
};

/// The ranges do not overlap.
template <class Team>
HEADRACE_HD void copy_bytes(std::uint8_t* to, std::uint8_t const* from, std::uint32_t count) {
  constexpr std::uint32_t words_in_flight = 8;
  constexpr std::uint32_t step = 4 * words_in_flight * Team::size();
  std::uint32_t done = 0;
  if (count > step + 3) {
    done = static_cast<std::uint32_t>(-reinterpret_cast<std::uintptr_t>(to) & 3);
    for (std::uint32_t i = Team::rank(); i < done; i += Team::size()) to[i] = from[i];
    for (; count - done >= step; done += step) {
      auto const mine = done + 4 * Team::rank();
      std::uint32_t words[words_in_flight];  // NOLINT(modernize-avoid-c-arrays)
      for (std::size_t i = 0; i < words_in_flight; ++i) {
        words[i] = load32(from + mine + i * 4 * Team::size());
      }
      for (std::size_t i = 0; i < words_in_flight; ++i) {
        reinterpret_cast<std::uint32_t*>(to + mine)[i * Team::size()] = words[i];
      }
    }
  }
  HEADRACE_UNROLL(1)
  for (auto i = done + Team::rank(); i < count; i += Team::size()) to[i] = from[i];
}

/// A buffer of known size being filled. Each step is false if it would leave the buffer.
template <class Team>
class Output {
 public:
  HEADRACE_HD Output(std::uint8_t* bytes, std::uint32_t size) : bytes_{bytes}, size_{size} {}

  [[nodiscard]] HEADRACE_HD std::uint32_t room() const { return size_ - filled_; }

  HEADRACE_HD bool append(std::uint8_t const* from, std::uint32_t count) {
    if (count > room()) return false;
    copy_bytes<Team>(bytes_ + filled_, from, count);
    filled_ += count;
    return true;
  }

  /// Appends what stood `distance` bytes back, which may run into the new bytes.
  HEADRACE_HD bool repeat(std::uint32_t distance, std::uint32_t count) {
    if (count > room() || distance - 1 >= filled_) return false;
    auto* const to = bytes_ + filled_;
    auto const* const from = to - distance;
    Team::sync();
    if (distance >= count) {
      copy_bytes<Team>(to, from, count);
    } else {
      for (std::uint32_t i = Team::rank(); i < count; i += Team::size()) to[i] = from[i % distance];
    }
    filled_ += count;
    return true;
  }

 private:
  std::uint8_t* bytes_;
  std::uint32_t size_;
  std::uint32_t filled_ = 0;
};

}  // namespace headrace::pq
