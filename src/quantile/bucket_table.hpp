#pragma once

// A hash table of buckets that one team fills with a column's values.

#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/team.hpp"
#include "quantile/key.hpp"
#include "table/targets.hpp"

namespace headrace::quantile {

/// All zero when empty, which is why the lowest key is inverted.
struct alignas(16) Slot {
  std::uint32_t high;
  std::uint32_t inverted_low;
  std::uint64_t weight;
};

struct BucketTable {
  Slot* slots = nullptr;
  /// If there are any, only keys within them count. Sorted and disjoint.
  KeyRange const* ranges = nullptr;
  std::uint32_t range_count = 0;
  std::int32_t column = 0;
  std::uint32_t part = 0;  ///< Which share of each batch's rows it takes.
  std::uint32_t shift = 0;
  std::uint32_t filled = 0;
};

/// One batch, column after column, for all tables.
struct TableInput {
  float const* values = nullptr;
  float const* weights = nullptr;  ///< Null for equal weights.
  double weight_scale = 1;         ///< Weights are integers, so that sums do not depend on order.
  std::int64_t rows = 0;
  std::uint32_t parts = 1;
  std::uint32_t limit = 0;  ///< The most buckets that a table keeps: a power of two.

  [[nodiscard]] HEADRACE_HD std::uint64_t weight_of(std::int64_t row) const {
    return weights == nullptr ? 1 : static_cast<std::uint64_t>(ceil(weights[row] * weight_scale));
  }
  [[nodiscard]] HEADRACE_HD std::uint32_t slot_count() const { return 2 * limit; }
  /// Between checks a table may take in this many values beyond its limit.
  [[nodiscard]] HEADRACE_HD std::uint32_t step() const { return limit / 2; }
  [[nodiscard]] HEADRACE_HD std::uint32_t spare_count() const { return limit + step() + 1; }
};

/// Returns the former value. A CPU team is one thread, and needs no atomics.
HEADRACE_HD std::uint32_t count_one(std::uint32_t& counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&counter, 1);
#else
  return counter++;
#endif
}

/// The value of a counter once the whole team is done with it.
template <class Team>
HEADRACE_HD std::uint32_t settled(std::uint32_t const& counter) {
  Team::sync();
  auto const value = *static_cast<std::uint32_t const volatile*>(&counter);
  Team::sync();
  return value;
}

/// Adds to the slot if it is empty or holds the same bucket.
HEADRACE_HD bool try_add(Slot& slot, Slot added, std::uint32_t shift, std::uint32_t& filled) {
#ifdef __CUDA_ARCH__
  auto seen = __ldcg(reinterpret_cast<uint2 const*>(&slot));
  if (seen.x == 0 && (seen.x = atomicCAS(&slot.high, 0, added.high)) == 0) {
    count_one(filled);
    seen.x = added.high;
  }
  if ((seen.x ^ added.high) >> shift != 0) return false;
  if (added.high > seen.x) atomicMax(&slot.high, added.high);
  if (added.inverted_low > seen.y) atomicMax(&slot.inverted_low, added.inverted_low);
  atomic_add(slot.weight, added.weight);
#else
  if (slot.high == 0) {
    count_one(filled);
  } else if ((slot.high ^ added.high) >> shift != 0) {
    return false;
  }
  slot = {.high = greater(slot.high, added.high),
          .inverted_low = greater(slot.inverted_low, added.inverted_low),
          .weight = slot.weight + added.weight};
#endif
  return true;
}

/// Where the buckets of one shift go.
struct Slots {
  Slot* slots;
  std::uint32_t count;
  std::uint32_t shift;

  [[nodiscard]] HEADRACE_HD std::uint32_t scatter(std::uint32_t key) const {
    constexpr std::uint32_t golden_ratio = 0x9E3779B1U;
    return ((key >> shift) * golden_ratio) >> (32 - count_ones(count - 1));
  }

  /// Wide buckets lie side by side, each sign in its half, so that smooth data does not collide.
  [[nodiscard]] HEADRACE_HD std::uint32_t home(std::uint32_t key) const {
    auto const in_order = ((key >> shift) + (key >> 31) * (count / 2)) & (count - 1);
    return shift < wide_shift ? scatter(key) : in_order;
  }

  HEADRACE_HD void add(std::uint32_t at, Slot added, std::uint32_t& filled) const {
    while (!try_add(slots[at], added, shift, filled)) [[unlikely]] {
      at = (at + (scatter(~added.high) | 1)) & (count - 1);
    }
  }
};

/// Whether the keys surely fill more than `limit` buckets. Far quicker than placing them.
inline bool surely_too_many(Slot const* keys, std::uint32_t count, std::uint32_t shift,
                            std::uint32_t limit) {
  constexpr std::uint32_t marks = 1 << 18;
  std::array<std::uint32_t, marks / 32> seen{};
  Slots const hashed{.slots = nullptr, .count = marks, .shift = shift};
  for (auto const& key : std::span{keys, count}) {
    auto const mark = hashed.scatter(key.high);
    seen[mark / 32] |= 1U << (mark % 32);
  }
  std::uint32_t distinct = 0;
  for (auto const word : seen) distinct += count_ones(word);
  return distinct > limit;
}

/// Moves on by at least one shift.
template <class Team>
HEADRACE_HD void coarsen(BucketTable& table, Slots& coarser, std::uint32_t limit, Slot* spare) {
  auto const count = settled<Team>(table.filled);
  auto const restart_count = [&] {
    if (Team::rank() == 0) table.filled = 0;
    Team::sync();
  };
  restart_count();
  for (std::uint32_t i = Team::rank(); i < coarser.count; i += Team::size()) {
    auto const slot = table.slots[i];
    table.slots[i] = {};
    if constexpr (Team::size() == 1) {
      // Without a branch, which would be mispredicted every other time.
      spare[table.filled] = slot;
      table.filled += slot.high != 0 ? 1 : 0;
    } else if (slot.high != 0) {
      spare[count_one(table.filled)] = slot;
    }
  }
  Team::sync();
  restart_count();
  coarser.shift = next_shift(coarser.shift);
  if constexpr (Team::size() == 1) {
    while (surely_too_many(spare, count, coarser.shift, limit))
      coarser.shift = next_shift(coarser.shift);
  }
  for (std::uint32_t i = Team::rank(); i < count; i += Team::size()) {
    coarser.add(coarser.home(spare[i].high), spare[i], table.filled);
  }
}

HEADRACE_HD bool within(KeyRange const* ranges, std::uint32_t count, std::uint32_t key) {
  while (count > 1) {
    auto const half = count / 2;
    ranges += ranges[half].low <= key ? half : 0;
    count -= half;
  }
  return ranges->low <= key && key <= ranges->high;
}

/// Every `Team::size()`th of the `count` values; 0 for a missing one and beyond the last.
template <class Team, std::size_t Group>
HEADRACE_HD void read_keys(float const* values, std::int64_t count,
                           std::array<std::uint32_t, Group>& keys) {
  auto const key_at = [&](int i) {
    auto const value = values[i * Team::size()];
    return key_of(value) & (std::isnan(value) ? 0U : ~0U);
  };
  constexpr int group = Group;
  if ((group - 1) * Team::size() < count) {
    for (int i = 0; i < group; ++i) keys[i] = key_at(i);
  } else {
    for (int i = 0; i < group; ++i) keys[i] = i * Team::size() < count ? key_at(i) : 0;
  }
}

/// Takes the rows in groups, so that the loads of one group are all under way together.
template <class Team>
HEADRACE_HD void add_rows(BucketTable const& table, Slots const slots, TableInput const& input,
                          RowRange rows, std::uint32_t& filled) {
  constexpr int group = Team::size() == 1 ? 64 : 4;
  auto const* values = input.values + table.column * input.rows;
  std::array<std::uint32_t, group> keys{};
  std::array<std::uint32_t, group> homes{};
  for (auto first = rows.begin + Team::rank(); first < rows.end; first += group * Team::size()) {
    read_keys<Team>(values + first, rows.end - first, keys);
    if (table.range_count > 0) {
      for (auto& key : keys) key = within(table.ranges, table.range_count, key) ? key : 0;
    }
    for (int i = 0; i < group; ++i) homes[i] = slots.home(keys[i]);
#ifndef __CUDA_ARCH__
    for (auto const home : homes) __builtin_prefetch(slots.slots + home, 1);
#endif
    for (int i = 0; i < group; ++i) {
      if (keys[i] == 0) continue;
      auto const weight = input.weight_of(first + i * Team::size());
      slots.add(homes[i], {.high = keys[i], .inverted_low = ~keys[i], .weight = weight}, filled);
    }
  }
}

/// `spare` has room for `input.spare_count()` slots.
template <class Team>
HEADRACE_HD void absorb(BucketTable& table, TableInput const input, Slot* spare) {
  BucketTable const before = table;
  Slots slots{.slots = before.slots, .count = input.slot_count(), .shift = before.shift};
  auto const end = input.rows * (before.part + 1) / input.parts;
  for (auto row = input.rows * before.part / input.parts; row < end; row += input.step()) {
    RowRange const rows{.begin = row, .end = lesser<std::int64_t>(end, row + input.step())};
    add_rows<Team>(before, slots, input, rows, table.filled);
    while (settled<Team>(table.filled) > input.limit) {
      coarsen<Team>(table, slots, input.limit, spare);
    }
  }
  Team::sync();
  if (Team::rank() == 0) table.shift = slots.shift;
}

}  // namespace headrace::quantile
