#include <algorithm>
#include <functional>
#include <utility>

#include "chat/best_fit.hpp"
#include "chat/token_source.hpp"
#include "core/text.hpp"
#include "headrace/chat.hpp"
#include "headrace/error.hpp"

namespace headrace::chat {

class Packer::State {
 public:
  State(PackSpec const& spec, Options const& options)
      : spec_{spec},
        // Best fit needs some thousand rows to choose from.
        window_tokens_{std::clamp<std::int64_t>(2048 * spec.sequence_len, 1 << 22, 1 << 25)},
        rows_{.tokens = StoredBytes{std::make_shared<Holding>(Keeping::dataset, Device{},
                                                              Ceilings::of(options))},
              .offsets = {0}} {}

  Fate add(std::span<Token const> sample) {
    bool const is_long = std::ssize(sample) > spec_.sequence_len;
    if (is_long && !spec_.truncate) return Fate::too_long;
    if (is_long) sample = sample.first(spec_.sequence_len);
    if (sample.empty()) return Fate::nothing_to_learn;
    std::int64_t learnt = 0;
    Token all = sample.front();
    for (auto const token : sample.subspan(1)) {
      learnt += token >> 31;
      all |= token;
    }
    if ((all & starts_sample) != 0) throw UsageError{text("token ids go up to ", most_id)};
    if (learnt == 0) return Fate::nothing_to_learn;

    wait(sample);
    ++counts.samples;
    counts.tokens += std::ssize(sample);
    counts.trained_tokens += learnt;
    if (std::ssize(waiting_) >= window_tokens_) flush(window_tokens_ / 4);
    return is_long ? Fate::truncated : Fate::kept;
  }

  Dataset finish() {
    flush(0);
    store();
    is_finished = true;
    return Dataset{token_source(std::move(rows_), spec_)};
  }

  PackCounts counts;
  bool is_finished = false;

 private:
  void wait(std::span<Token const> sample) {
    waiting_.insert(waiting_.end(), sample.begin(), sample.end());
    auto& first = waiting_[ends_.back()];
    first = (first & ~trained) | starts_sample;
    ends_.push_back(std::ssize(waiting_));
  }

  /// Up to `most_kept` tokens of the emptiest rows wait for the next window, to be filled better.
  void flush(std::int64_t most_kept) {
    auto const tokens = std::exchange(waiting_, {});
    auto const ends = std::exchange(ends_, {0});
    Ragged<Token const> const samples{tokens, ends};
    std::vector<std::int64_t> lengths(samples.size());
    for (std::int64_t i = 0; i < samples.size(); ++i) lengths[i] = std::ssize(samples[i]);
    if (most_kept > 0) waiting_.reserve(window_tokens_ + spec_.sequence_len);
    if (!spec_.packing) {
      for (std::int64_t i = 0; i < samples.size(); ++i) write_row(samples, {&i, 1});
      return;
    }
    auto const bins = best_fit(lengths, spec_.sequence_len, spec_.seed + (++windows_ << 32));
    auto const most_room = room_of_written(bins, most_kept);
    for (auto const& bin : bins) {
      if (bin.room <= most_room) {
        write_row(samples, bin.items);
      } else {
        for (auto const item : bin.items) wait(samples[item]);
      }
    }
  }

  [[nodiscard]] std::int64_t room_of_written(std::vector<Bin> const& bins,
                                             std::int64_t most_kept) const {
    std::vector<std::int64_t> rooms(bins.size());
    std::ranges::transform(bins, rooms.begin(), &Bin::room);
    std::ranges::sort(rooms, std::greater{});
    auto const good_enough = spec_.sequence_len / 1000;
    for (auto const room : rooms) {
      most_kept -= spec_.sequence_len - room;
      if (most_kept < 0) return std::max(room, good_enough);
    }
    return good_enough;
  }

  void write_row(Ragged<Token const> samples, std::span<std::int64_t const> items) {
    constexpr std::size_t block_tokens = 1 << 20;
    auto end = rows_.offsets.back();
    for (auto const item : items) {
      auto const sample = samples[item];
      block_.insert(block_.end(), sample.begin(), sample.end());
      end += std::ssize(sample);
    }
    rows_.offsets.push_back(end);
    if (block_.size() >= block_tokens) store();
  }

  void store() {
    if (block_.empty()) return;
    rows_.tokens.append(
        {reinterpret_cast<std::uint8_t const*>(block_.data()), block_.size() * sizeof(Token)});
    block_.clear();
  }

  PackSpec spec_;
  std::int64_t window_tokens_;
  std::uint64_t windows_ = 0;
  std::vector<Token> waiting_;
  std::vector<std::int64_t> ends_{0};
  std::vector<Token> block_;
  TokenRows rows_;
};

Packer::Packer(PackSpec const& spec, Options const& options) {
  if (spec.sequence_len < 2 || spec.sequence_len > most_sequence_len) {
    throw UsageError{text("the sequence length must be from 2 to ", most_sequence_len, ", not ",
                          spec.sequence_len)};
  }
  state_ = std::make_unique<State>(spec, options);
}

Packer::~Packer() = default;

std::vector<Fate> Packer::add(Ragged<Token const> samples) {
  if (state_->is_finished) throw UsageError{"the packer has finished"};
  std::vector<Fate> fates(samples.size());
  for (std::int64_t i = 0; i < samples.size(); ++i) fates[i] = state_->add(samples[i]);
  return fates;
}

PackCounts Packer::counts() const { return state_->counts; }

Dataset Packer::finish() {
  if (state_->is_finished) throw UsageError{"the packer has finished"};
  return state_->finish();
}

}  // namespace headrace::chat
