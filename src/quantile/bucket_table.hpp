#pragma once

// A hash table of buckets that one team fills with a column's values.

#include <cmath>
#include <cstdint>

#include "core/team.hpp"
#include "quantile/key.hpp"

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

  [[nodiscard]] HEADRACE_HD std::uint32_t slot_count() const { return 2 * limit; }
  /// Between checks a table may take in this many values beyond its limit.
  [[nodiscard]] HEADRACE_HD std::uint32_t step() const { return limit / 2; }
  [[nodiscard]] HEADRACE_HD std::uint32_t spare_count() const { return limit + step(); }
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

HEADRACE_HD void add(Slot* slots, std::uint32_t slot_count, Slot added, std::uint32_t shift,
                     std::uint32_t& filled) {
  constexpr std::uint32_t golden = 0x9E3779B1U;
  auto const prefix = added.high >> shift;
  // Neighbouring buckets get neighbouring slots, so that smooth data collides little.
  auto at = prefix + (((prefix >> 13) * golden) >> 8);
  while (!try_add(slots[at & (slot_count - 1)], added, shift, filled)) {
    at += ((prefix * golden) >> 8) | 1;
  }
}

template <class Team>
HEADRACE_HD void coarsen(BucketTable& table, std::uint32_t slot_count, std::uint32_t shift,
                         Slot* spare) {
  auto const count = settled<Team>(table.filled);
  auto const restart_count = [&] {
    if (Team::rank() == 0) table.filled = 0;
    Team::sync();
  };
  restart_count();
  for (std::uint32_t i = Team::rank(); i < slot_count; i += Team::size()) {
    if (table.slots[i].high == 0) continue;
    spare[count_one(table.filled)] = table.slots[i];
    table.slots[i] = {};
  }
  Team::sync();
  restart_count();
  for (std::uint32_t i = Team::rank(); i < count; i += Team::size()) {
    add(table.slots, slot_count, spare[i], shift, table.filled);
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

/// `spare` has room for `input.spare_count()` slots.
template <class Team>
HEADRACE_HD void absorb(BucketTable& table, TableInput const& input, Slot* spare) {
  BucketTable const fixed = table;
  auto shift = fixed.shift;
  auto const* values = input.values + fixed.column * input.rows;
  auto const end = input.rows * (fixed.part + 1) / input.parts;
  for (auto first = input.rows * fixed.part / input.parts; first < end; first += input.step()) {
    auto const stop = lesser<std::int64_t>(end, first + input.step());
    for (auto row = first + Team::rank(); row < stop; row += Team::size()) {
      auto const value = values[row];
      if (value != value) continue;
      auto const key = key_of(value);
      if (fixed.range_count > 0 && !within(fixed.ranges, fixed.range_count, key)) continue;
      auto const weight =
          input.weights == nullptr
              ? 1
              : static_cast<std::uint64_t>(ceil(input.weights[row] * input.weight_scale));
      add(fixed.slots, input.slot_count(), {.high = key, .inverted_low = ~key, .weight = weight},
          shift, table.filled);
    }
    while (settled<Team>(table.filled) > input.limit) {
      shift = next_shift(shift);
      coarsen<Team>(table, input.slot_count(), shift, spare);
    }
  }
  Team::sync();
  if (Team::rank() == 0) table.shift = shift;
}

}  // namespace headrace::quantile
