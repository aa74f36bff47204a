#include "quantile/sketch.hpp"

#include <algorithm>

#include "core/clones.hpp"
#include "io/transfer.hpp"

namespace headrace::quantile {
namespace {

constexpr std::int64_t slot_bytes = sizeof(Slot);

/// A team takes one table, so few columns need several tables each to fill the device.
std::uint32_t parts_per_column(std::int64_t columns, std::uint32_t limit, Run& run) {
  constexpr std::int64_t gpu_teams = 256;
  constexpr std::int64_t most_buckets = 1 << 22;
  std::int64_t const teams = run.device().is_cuda() ? gpu_teams : run.pool().size();
  return std::max<std::int64_t>(std::min(teams, most_buckets / limit) / columns, 1);
}

HEADRACE_CPU_CLONES void absorb_on_cpu(BucketTable& table, TableInput const& input, Slot* spare) {
  // A copy, or threads would fight over the tables' cache lines.
  auto own = table;
  absorb<Solo>(own, input, spare);
  table = own;
}

Summary read_summary(BucketTable const& table, std::uint32_t slot_count, Run& run) {
  Slot const* slots = table.slots;
  Buffer copy;
  if (run.device().is_cuda()) {
    copy = run.allocator().host_scratch(slot_count * slot_bytes);
    Transfer const transfer{.to = copy.data(), .from = slots, .bytes = copy.size};
    download({&transfer, 1}, run.device(), run.pool());
    slots = copy.data<Slot>();
  }
  Summary summary{.shift = table.shift, .buckets = {}};
  summary.buckets.reserve(table.filled);
  for (auto const& slot : std::span{slots, slot_count}) {
    if (slot.high == 0) continue;
    summary.buckets.push_back(
        {.keys = {.low = ~slot.inverted_low, .high = slot.high}, .weight = slot.weight});
  }
  return summary;
}

}  // namespace

std::int64_t Sketch::bytes_for(std::int64_t columns, std::uint32_t limit, Run& run) {
  TableInput const input{.limit = limit};
  std::int64_t const slots =
      input.slot_count() + (run.device().is_cuda() ? input.spare_count() : 0);
  return columns * parts_per_column(columns, limit, run) * slots * slot_bytes;
}

Sketch::Sketch(std::span<KeyRanges const> columns, std::uint32_t limit, Weights weights, Run& run)
    : run_{&run},
      queue_{run.device()},
      weights_{weights},
      input_{.weight_scale = weights.scale,
             .parts = parts_per_column(std::ssize(columns), limit, run),
             .limit = limit},
      table_count_{std::ssize(columns) * input_.parts} {
  auto& allocator = run.allocator();
  slots_ = allocator.scratch(table_count_ * input_.slot_count() * slot_bytes);
  queue_.fill_async(slots_.data(), 0, slots_.size);
  if (run.device().is_cuda()) {
    spares_ = allocator.scratch(table_count_ * input_.spare_count() * slot_bytes);
  }

  std::vector<KeyRange> ranges;
  for (auto const& own : columns) ranges.insert(ranges.end(), own.begin(), own.end());
  ranges_ = allocator.scratch_copy<KeyRange>(ranges, queue_);

  std::vector<BucketTable> tables;
  auto const* next_ranges = ranges_.data<KeyRange>();
  for (int column = 0; column < std::ssize(columns); ++column) {
    for (std::uint32_t part = 0; part < input_.parts; ++part) {
      tables.push_back({.slots = slots_.data<Slot>() + tables.size() * input_.slot_count(),
                        .ranges = next_ranges,
                        .range_count = static_cast<std::uint32_t>(columns[column].size()),
                        .column = column,
                        .part = part});
    }
    next_ranges += columns[column].size();
  }
  tables_ = allocator.scratch_copy<BucketTable>(tables, queue_);
}

void Sketch::add(Batch const& batch) {
  input_.values = batch.values;
  input_.rows = batch.rows;
  input_.weights = weights_.values != nullptr ? weights_.values + batch.first_row : nullptr;
  auto* tables = tables_.data<BucketTable>();
  if (run_->device().is_cuda()) {
    launch_absorb(tables, table_count_, input_, spares_.data<Slot>(), queue_.stream());
    queue_.synchronize();
    return;
  }
  run_->pool().parallel_for(table_count_, [&](std::int64_t i) {
    auto const spare = run_->allocator().host_scratch(input_.spare_count() * slot_bytes);
    absorb_on_cpu(tables[i], input_, spare.data<Slot>());
  });
}

std::vector<Summary> Sketch::finish() {
  std::vector<BucketTable> tables(table_count_);
  queue_.read(tables.data(), tables_.data(), tables_.size);
  std::vector<Summary> parts(table_count_);
  run_->pool().parallel_for(table_count_, [&](std::int64_t i) {
    parts[i] = read_summary(tables[i], input_.slot_count(), *run_);
  });
  std::vector<Summary> summaries(table_count_ / input_.parts);
  run_->pool().parallel_for(std::ssize(summaries), [&](std::int64_t i) {
    auto const own = std::span{parts}.subspan(i * input_.parts, input_.parts);
    summaries[i] = merge(own, input_.limit);
    std::ranges::fill(own, Summary{});
  });
  return summaries;
}

}  // namespace headrace::quantile
