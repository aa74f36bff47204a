#include "batches/rearrange.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "pipeline/stored_source.hpp"
#include "table/gather.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

Buffer send_rows(std::span<std::int64_t const> rows, Run& run) {
  auto sent = run.allocator().scratch_copy(rows, run.queue());
  run.queue().synchronize();
  return sent;
}

/// A piece that is used in part is decoded whole.
std::unique_ptr<Plan const> plan_short_pieces(Source const& source,
                                              std::shared_ptr<arrow::Schema> const& schema,
                                              Budget budget, Run& run) {
  budget.fragment_rows = ceil_div(budget.fragment, decoded_row_bytes(source, *schema));
  return make_plan(source, schema, budget, run);
}

struct Destination {
  std::uint32_t place = 0;
  std::uint32_t bucket = 0;
};

std::vector<Destination> find_destinations(Arrangement const& arrangement, RowRange rows,
                                           ThreadPool& pool) {
  constexpr std::int64_t part = 1 << 13;
  auto const& ends = arrangement.bucket_ends;
  std::vector<Destination> destinations(rows.size());
  pool.parallel_for(ceil_div(rows.size(), part), [&](std::int64_t i) {
    for (auto row = i * part; row < std::min(rows.size(), (i + 1) * part); ++row) {
      auto const place = arrangement.place_of(rows.begin + row);
      destinations[row] = {
          static_cast<std::uint32_t>(place),
          static_cast<std::uint32_t>(std::ranges::upper_bound(ends, place) - ends.begin())};
    }
  });
  return destinations;
}

}  // namespace

Buffer Buckets::rows_at(RowRange places, Run& run) const {
  return send_rows(
      std::vector<std::int64_t>{positions.begin() + places.begin, positions.begin() + places.end},
      run);
}

std::int64_t bucket_rows(std::int64_t rows, std::int64_t row_bytes, arrow::Schema const& schema,
                         Budget const& budget) {
  constexpr std::int64_t most_bytes = 1 << 30;
  // There are as many chunks as the square of the buckets. Past this, describing them would take
  // more memory than smaller buckets save.
  double description_bytes = 1000;
  for (auto const& field : schema.fields())
    description_bytes += is_flat(*field->type()) ? 16 : 1500;
  auto const most_buckets = std::lround(
      1 + std::cbrt(static_cast<double>(checked_bytes(rows, row_bytes)) / description_bytes));
  constexpr std::int64_t row_numbers = 16;
  constexpr std::int64_t position_bytes = sizeof(std::uint32_t);
  auto const left = std::max(budget.limit - rows * position_bytes, budget.limit / 2);
  return std::max({std::min(left / 9, most_bytes) / (row_bytes + row_numbers),
                   ceil_div(rows, most_buckets), std::int64_t{1}});
}

BucketFiller::BucketFiller(Source const& source, std::shared_ptr<arrow::Schema> schema,
                           std::span<RowRange const> rows, Budget budget, Loader::Pulse pulse,
                           Run& run)
    : schema_{std::move(schema)},
      budget_{std::move(budget)},
      pulse_{std::move(pulse)},
      run_{&run},
      reader_{plan_short_pieces(source, schema_, budget_, run), rows, budget_.window, pulse_, run} {
}

Buckets BucketFiller::fill(Arrangement const& arrangement) {
  auto& run = *run_;
  Run::Timer const timer{run, "reorder"};
  auto const& ends = arrangement.bucket_ends;
  ChunkWriter writer{budget_, run};
  Buckets buckets{.chunks = std::vector<std::vector<StoredChunk>>(ends.size()),
                  .positions = std::vector<std::uint32_t>(ends.back())};
  std::vector<std::uint32_t> sizes(ends.size());

  for (std::int64_t first = 0; first < ends.back(); first += ends.front()) {
    auto const count = std::min(ends.front(), ends.back() - first);
    auto const columns = reader_.read_columns(count, schema_);
    std::vector<std::vector<std::int64_t>> dealt(ends.size());
    for (std::int64_t row = 0;
         auto const [place, bucket] :
         find_destinations(arrangement, {.begin = first, .end = first + count}, run.pool())) {
      buckets.positions[place] = sizes[bucket]++;
      dealt[bucket].push_back(row++);
    }
    for (std::size_t bucket = 0; bucket < ends.size(); ++bucket) {
      if (dealt[bucket].empty()) continue;
      pulse_(first);
      auto const rows = send_rows(dealt[bucket], run);
      buckets.chunks[bucket].push_back(writer.write(
          gather(columns, Rows::in(rows), run.for_scratch()), std::ssize(dealt[bucket])));
    }
  }
  return buckets;
}

std::vector<StoredChunk> rearrange(Source const& source,
                                   std::shared_ptr<arrow::Schema> const& schema,
                                   std::span<std::uint32_t const> places, std::string_view task,
                                   Run& run) {
  auto const rows = source.num_rows();
  auto const budget = run.budget({.stores = true});
  Arrangement arrangement{.place_of = [places](std::int64_t row) { return places[row]; },
                          .bucket_ends = {}};
  auto const step = bucket_rows(rows, decoded_row_bytes(source, *schema), *schema, budget);
  for (std::int64_t first = 0; first < rows; first += step) {
    arrangement.bucket_ends.push_back(std::min(rows, first + step));
  }
  RowRange const whole{.begin = 0, .end = rows};
  auto const dealing = [&](std::int64_t done) { run.progress(task, done, 2 * rows); };
  auto buckets = BucketFiller{source, schema, {&whole, 1}, budget, dealing, run}.fill(arrangement);

  ChunkWriter writer{budget, run};
  std::vector<StoredChunk> chunks;
  RowRange bucket;
  for (auto& own : buckets.chunks) {
    bucket = {.begin = bucket.end, .end = arrangement.bucket_ends[chunks.size()]};
    auto const pulse = [&](std::int64_t done) {
      run.progress(task, rows + bucket.begin + done, 2 * rows);
    };
    // Each bucket leaves the Store before its rows come back in order.
    auto const columns = [&] {
      auto const dealt = stored_source(schema, std::move(own));
      RowRange const all{.begin = 0, .end = bucket.size()};
      return RowReader{dealt->plan(schema, budget, run), {&all, 1}, budget.window, pulse, run}
          .read_columns(all.size(), schema);
    }();
    auto const order = buckets.rows_at(bucket, run);
    chunks.push_back(
        writer.write(gather(columns, Rows::in(order), run.for_scratch()), bucket.size()));
  }
  return chunks;
}

}  // namespace headrace
