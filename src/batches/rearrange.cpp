#include "batches/rearrange.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "batches/row_reader.hpp"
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

std::int64_t bucket_rows(std::int64_t rows, std::int64_t row_bytes, Budget const& budget) {
  constexpr std::int64_t most_bytes = 1 << 30;
  // There are as many chunks as the square of this.
  constexpr std::int64_t most_buckets = 128;
  constexpr std::int64_t row_numbers = 16;
  constexpr std::int64_t position_bytes = sizeof(std::uint32_t);
  auto const left = std::max(budget.limit - rows * position_bytes, budget.limit / 2);
  return std::max({std::min(left / 7, most_bytes) / (row_bytes + row_numbers),
                   ceil_div(rows, most_buckets), std::int64_t{1}});
}

Buckets deal_out(Source const& source, std::shared_ptr<arrow::Schema> const& schema,
                 Arrangement const& arrangement, Budget budget, Loader::Pulse const& pulse,
                 Run& run) {
  auto const& ends = arrangement.bucket_ends;
  budget.fragment_rows = ceil_div(budget.fragment, row_bytes(*schema));
  RowReader reader{make_plan(source, schema, budget, run), arrangement.rows, budget.window, pulse,
                   run};
  ChunkWriter writer{budget, run};
  Buckets buckets{.chunks = std::vector<std::vector<StoredChunk>>(ends.size()),
                  .positions = std::vector<std::uint32_t>(ends.back())};
  std::vector<std::uint32_t> sizes(ends.size());

  for (std::int64_t first = 0; first < ends.back(); first += ends.front()) {
    auto const count = std::min(ends.front(), ends.back() - first);
    auto const columns = reader.read_columns(count, schema);
    std::vector<std::vector<std::int64_t>> dealt(ends.size());
    for (std::int64_t row = 0; row < count; ++row) {
      auto const place = arrangement.place_of(first + row);
      auto const bucket = std::ranges::upper_bound(ends, place) - ends.begin();
      buckets.positions[place] = sizes[bucket]++;
      dealt[bucket].push_back(row);
    }
    for (std::size_t bucket = 0; bucket < ends.size(); ++bucket) {
      if (dealt[bucket].empty()) continue;
      pulse(first);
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
  Arrangement arrangement{.rows = {{.begin = 0, .end = rows}},
                          .place_of = [places](std::int64_t row) { return places[row]; },
                          .bucket_ends = {}};
  auto const step = bucket_rows(rows, row_bytes(*schema), budget);
  for (std::int64_t first = 0; first < rows; first += step) {
    arrangement.bucket_ends.push_back(std::min(rows, first + step));
  }
  auto buckets = deal_out(
      source, schema, arrangement, budget,
      [&](std::int64_t done) { run.progress(task, done, 2 * rows); }, run);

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
