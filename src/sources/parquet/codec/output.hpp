#pragma once

// What the decompressors share. They are ours because nvCOMP's read out of bounds on damaged
// input. All members of a team parse the same bytes, and divide the copying between them.

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/bits.hpp"

namespace headrace::pq {

/// Followed by `load_padding` readable bytes.
struct Input {
  std::uint8_t const* bytes = nullptr;
  std::uint32_t size = 0;
};

/// The ranges may overlap if `to` is the earlier.
template <class Team>
HEADRACE_HD void copy_bytes(std::uint8_t* to, std::uint8_t const* from, std::uint32_t count) {
  auto const copy_edge = [&](std::uint32_t begin, std::uint32_t end) {
    for (; begin < end; begin += Team::size()) {
      auto const i = begin + Team::rank();
      auto const byte = from[lesser(i, end - 1)];
      Team::sync();
      if (i < end) to[i] = byte;
    }
  };
  auto const head =
      lesser(count, static_cast<std::uint32_t>(-reinterpret_cast<std::uintptr_t>(to) & 3));
  copy_edge(0, head);

  constexpr std::uint32_t in_flight = 8;
  auto const words = (count - head) / 4;
  for (std::uint32_t done = 0; done < words; done += in_flight * Team::size()) {
    auto const word = [&](std::uint32_t i) { return done + i * Team::size() + Team::rank(); };
    std::array<std::uint32_t, in_flight> loaded{};
    for (std::uint32_t i = 0; i < in_flight; ++i) {
      loaded[i] = load32(from + head + std::size_t{4} * lesser(word(i), words - 1));
    }
    Team::sync();
    for (std::uint32_t i = 0; i < in_flight; ++i) {
      if (word(i) < words) reinterpret_cast<std::uint32_t*>(to + head)[word(i)] = loaded[i];
    }
  }
  copy_edge(head + 4 * words, count);
}

/// A team's fast memory, in which short copies wait to be done together.
struct CopyStage {
  static constexpr std::uint32_t capacity = 1024;
  static constexpr std::uint32_t most_copies = 64;
  static constexpr std::uint32_t piece_bytes = 8;

  /// From outside the stage, and at most `piece_bytes` long.
  struct alignas(16) Fetch {
    std::uint8_t const* from;
    std::uint32_t at;
    std::uint32_t count;
  };

  /// From bytes that may be in the stage.
  struct alignas(8) Echo {
    std::uint16_t at;
    std::uint16_t count;
    std::uint32_t distance;
  };

  std::array<Fetch, most_copies> fetches;
  std::array<Echo, most_copies> echoes;
  std::array<std::uint8_t, capacity> bytes;
};

/// A buffer of known size being filled. Each step is false if it would leave the buffer.
/// A GPU waits hundreds of cycles for a load, so short copies are staged, to share the wait.
template <class Team>
class Output {
 public:
  HEADRACE_HD Output(std::uint8_t* bytes, std::uint32_t size, CopyStage& stage)
      : bytes_{bytes}, size_{size}, stage_{&stage} {}

  [[nodiscard]] HEADRACE_HD std::uint32_t filled() const { return flushed_ + staged_; }
  [[nodiscard]] HEADRACE_HD std::uint32_t room() const { return size_ - filled(); }
  [[nodiscard]] HEADRACE_HD std::uint8_t* data() const { return bytes_; }
  /// The last bytes of the room. They can hold what is yet to be appended, which is overtaken
  /// only if the output turns out too long.
  [[nodiscard]] HEADRACE_HD std::uint8_t* tail(std::uint32_t count) const {
    return bytes_ + size_ - count;
  }

  /// `from` must stay as it is until the next flush.
  HEADRACE_HD bool append(std::uint8_t const* from, std::uint32_t count) {
    return copy(from, 0, count);
  }

  /// Appends what stood `distance` bytes back, which may run into the new bytes.
  HEADRACE_HD bool repeat(std::uint32_t distance, std::uint32_t count) {
    return distance - 1 < filled() && copy(bytes_ + filled() - distance, distance, count);
  }

  /// Brings the buffer up to date for the whole team.
  HEADRACE_HD void flush() {
    run_stage(*stage_, bytes_ + flushed_, staged_, fetches_, echoes_);
    flushed_ += staged_;
    staged_ = fetches_ = echoes_ = 0;
  }

 private:
  static constexpr std::uint32_t longest_staged = 128;

  /// `distance` is 0 for bytes from elsewhere.
  HEADRACE_HD bool copy(std::uint8_t const* from, std::uint32_t distance, std::uint32_t count) {
    if (count > room()) return false;
    if (count > longest_staged) {
      flush();
      copy_long(bytes_ + flushed_, from, distance, count);
      flushed_ += count;
      return true;
    }
    if (distance - 1 < staged_ + count - 1) {
      if (Team::rank() == 0) {
        stage_->echoes[echoes_] = {.at = static_cast<std::uint16_t>(staged_),
                                   .count = static_cast<std::uint16_t>(count),
                                   .distance = distance};
      }
      ++echoes_;
    } else {
      HEADRACE_UNROLL(1)
      for (auto done = Team::rank() * CopyStage::piece_bytes; done < count;
           done += Team::size() * CopyStage::piece_bytes) {
        stage_->fetches[fetches_ + done / CopyStage::piece_bytes] = {
            .from = from + done, .at = staged_ + done, .count = count - done};
      }
      fetches_ += ceil_div(count, CopyStage::piece_bytes);
    }
    staged_ += count;
    if (staged_ > CopyStage::capacity - longest_staged || echoes_ == CopyStage::most_copies ||
        fetches_ > CopyStage::most_copies - longest_staged / CopyStage::piece_bytes) {
      flush();
    }
    return true;
  }

  HEADRACE_HD_CALLED static void copy_long(std::uint8_t* to, std::uint8_t const* from,
                                           std::uint32_t distance, std::uint32_t count) {
    // A short pattern doubles with each step.
    for (std::uint32_t done = 0; done < count;) {
      auto const step = distance == 0 ? count : lesser(count - done, distance + done);
      copy_bytes<Team>(to + done, from, step);
      done += step;
      Team::sync();
    }
  }

  HEADRACE_HD_CALLED static void run_stage(CopyStage& stage, std::uint8_t* to, std::uint32_t staged,
                                           std::uint32_t fetches, std::uint32_t echoes) {
    Team::sync();
    HEADRACE_UNROLL(2)
    for (std::uint32_t i = Team::rank(); i < fetches; i += Team::size()) {
      auto const fetch = stage.fetches[i];
      auto const piece = load64(fetch.from);
      for (std::uint32_t byte = 0; byte < CopyStage::piece_bytes; ++byte) {
        if (byte < fetch.count)
          stage.bytes[fetch.at + byte] = static_cast<std::uint8_t>(piece >> (8 * byte));
      }
    }
    for (std::uint32_t i = 0; i < echoes; ++i) {
      auto const echo = stage.echoes[i];
      Team::sync();
      HEADRACE_UNROLL(1)
      for (std::uint32_t byte = Team::rank(); byte < echo.count; byte += Team::size()) {
        auto const within_pattern = byte < echo.distance ? byte : byte % echo.distance;
        auto const source = static_cast<int>(echo.at + within_pattern - echo.distance);
        stage.bytes[echo.at + byte] = source < 0 ? to[source] : stage.bytes[source];
      }
    }
    Team::sync();
    for (std::uint32_t i = Team::rank(); i < staged; i += Team::size()) to[i] = stage.bytes[i];
    Team::sync();
  }

  std::uint8_t* bytes_;
  std::uint32_t size_;
  CopyStage* stage_;
  std::uint32_t flushed_ = 0;
  std::uint32_t staged_ = 0;
  std::uint32_t fetches_ = 0;
  std::uint32_t echoes_ = 0;
};

}  // namespace headrace::pq
