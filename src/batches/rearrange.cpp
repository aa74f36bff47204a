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

void BucketFiller::add(Source const& source, std::shared_ptr<arrow::Schema> schema,
                       std::span<RowRange const> rows) {
  // A piece that is used in part is decoded whole.
  auto budget = budget_;
  budget.fragment_rows = ceil_div(budget.fragment, decoded_row_bytes(source, *schema));
  RowReader reader{make_plan(source, schema, budget, *run_), rows, budget.window, pulse_, *run_};
  inputs_.push_back({.schema = std::move(schema), .reader = std::move(reader)});
}

void BucketFiller::find_destinations(Arrangement const& arrangement, RowRange rows) {
  constexpr std::int64_t part = 1 << 13;
  auto const& ends = arrangement.bucket_ends;
  destinations_.resize(rows.size());
  run_->pool().parallel_for(ceil_div(rows.size(), part), [&](std::int64_t i) {
    for (auto row = i * part; row < std::min(rows.size(), (i + 1) * part); ++row) {
      auto const place = arrangement.place_of(rows.begin + row);
      // Buckets are of one size but for the last two, and a search would mispredict.
      auto bucket = std::min(place / ends.front(), std::ssize(ends) - 1);
      while (place >= ends[bucket]) ++bucket;
      destinations_[row] = {static_cast<std::uint32_t>(place), static_cast<std::uint32_t>(bucket)};
    }
  });
}

Buckets BucketFiller::fill(Arrangement const& arrangement) {
  auto& run = *run_;
  Run::Timer const timer{run, "reorder"};
  auto const& ends = arrangement.bucket_ends;
  Buckets buckets{.chunks = {inputs_.size(), std::vector<Buckets::Chunks>(ends.size())},
                  .positions = std::vector<std::uint32_t>(ends.back())};
  std::vector writers(inputs_.size(), ChunkWriter{budget_, run});
  std::vector<std::uint32_t> sizes(ends.size());
  dealt_.resize(ends.size());

  for (std::int64_t first = 0; first < ends.back(); first += ends.front()) {
    auto const count = std::min(ends.front(), ends.back() - first);
    find_destinations(arrangement, {.begin = first, .end = first + count});
    for (auto& rows : dealt_) rows.clear();
    for (std::int64_t row = 0; auto const [place, bucket] : destinations_) {
      buckets.positions[place] = sizes[bucket]++;
      dealt_[bucket].push_back(row++);
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      auto const columns = inputs_[i].reader.read_columns(count, inputs_[i].schema);
      for (std::size_t bucket = 0; bucket < ends.size(); ++bucket) {
        if (dealt_[bucket].empty()) continue;
        pulse_(first);
        auto const rows = send_rows(dealt_[bucket], run);
        buckets.chunks[i][bucket].push_back(writers[i].write(
            gather(columns, Rows::in(rows), run.for_scratch()), std::ssize(dealt_[bucket])));
      }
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
  auto buckets = [&] {
    BucketFiller filler{budget, dealing, run};
    filler.add(source, schema, {&whole, 1});
    return filler.fill(arrangement);
  }();

  ChunkWriter writer{budget, run};
  std::vector<StoredChunk> chunks;
  RowRange bucket;
  for (auto& own : buckets.chunks.front()) {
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
