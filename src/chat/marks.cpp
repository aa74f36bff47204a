#include <algorithm>

#include "headrace/chat.hpp"
#include "headrace/error.hpp"

namespace headrace::chat {
namespace {

/// Returns the characters that the tokens spell, or -1 for an unknown one.
std::int64_t mark_sample(std::span<Token> tokens, std::span<std::int64_t const> bounds,
                         std::span<std::uint32_t const> letters) {
  std::int64_t end = 0;
  std::size_t span = 0;
  for (auto& token : tokens) {
    if (token >= letters.size()) return -1;
    auto const begin = end - (letters[token] & 1);
    end += letters[token] >> 1;
    while (span + 2 < bounds.size() && bounds[span + 1] <= begin) span += 2;
    if (span + 2 < bounds.size() && bounds[span] < end) token |= trained;
  }
  return end;
}

}  // namespace

template <class T>
std::span<T> Ragged<T>::operator[](std::int64_t i) const {
  if (i >= size() || offsets[i] < 0 || offsets[i] > offsets[i + 1] ||
      offsets[i + 1] > std::ssize(values)) {
    throw UsageError{"the samples' offsets do not fit their values"};
  }
  return values.subspan(offsets[i], offsets[i + 1] - offsets[i]);
}

template struct Ragged<Token>;
template struct Ragged<Token const>;
template struct Ragged<std::int64_t const>;

std::vector<std::int64_t> mark_trained(Ragged<Token> samples, Ragged<std::int64_t const> bounds,
                                       std::span<std::uint32_t const> letters) {
  std::vector<std::int64_t> misspelt;
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    auto const own = bounds[i];
    if (own.empty() || mark_sample(samples[i], own, letters) != own.back()) misspelt.push_back(i);
  }
  return misspelt;
}

}  // namespace headrace::chat
