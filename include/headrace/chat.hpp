#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "headrace/dataset.hpp"

namespace headrace::chat {

/// A token's id, with `trained` set if there is loss on it.
using Token = std::uint32_t;

inline constexpr Token trained = Token{1} << 31;
inline constexpr Token most_id = (Token{1} << 30) - 1;
inline constexpr std::int64_t most_sequence_len = 1 << 24;
inline constexpr std::int64_t no_loss = -100;

/// Samples end to end. Sample `i` is from `offsets[i]` to `offsets[i + 1]`.
template <class T>
struct Ragged {
  std::span<T> values;
  std::span<std::int64_t const> offsets;

  [[nodiscard]] std::int64_t size() const { return offsets.empty() ? 0 : std::ssize(offsets) - 1; }
  /// Throws for offsets that are out of order or of range.
  [[nodiscard]] std::span<T> operator[](std::int64_t i) const;
};

/// For a tokenizer whose tokens spell out their text. `letters` has for each id twice the number of
/// characters that start in the token, plus one if it starts inside a character.
///
/// Each sample's `bounds` are the characters where trained text starts and ends, by turns, and last
/// its length. Marks the tokens that have any of that text, and returns the samples whose tokens do
/// not add up to their length.
std::vector<std::int64_t> mark_trained(Ragged<Token> samples, Ragged<std::int64_t const> bounds,
                                       std::span<std::uint32_t const> letters);

struct PackSpec {
  std::int64_t sequence_len = 0;
  /// Otherwise each sample is a row of its own length, in the order given.
  bool packing = true;
  /// Otherwise samples that are too long are dropped.
  bool truncate = false;
  std::uint64_t seed = 0;
  Token pad_id = 0;
};

enum class Fate : std::uint8_t { kept, truncated, too_long, nothing_to_learn };

struct PackCounts {
  std::int64_t samples = 0;
  std::int64_t tokens = 0;
  std::int64_t trained_tokens = 0;
};

/// Puts samples into rows by best fit, some millions of tokens at a time, and keeps those in the
/// Store. The rows depend only on the samples and the spec.
class Packer {
 public:
  Packer(PackSpec const& spec, Options const& options);
  Packer(Packer const&) = delete;
  Packer& operator=(Packer const&) = delete;
  ~Packer();

  /// A sample's first token is never trained, since its label would belong to the sample before.
  std::vector<Fate> add(Ragged<Token const> samples);
  [[nodiscard]] PackCounts counts() const;

  /// Lists of int64: `input_ids`, `labels` and `position_ids`, or without packing `input_ids`,
  /// `attention_mask` and `labels`. Nothing can be added after this.
  Dataset finish();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace::chat
