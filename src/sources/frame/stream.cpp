#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "headrace/scan.hpp"
#include "pipeline/stored_source.hpp"

namespace headrace {
namespace {

/// Batches as the stream gave them.
class Backlog {
 public:
  explicit Backlog(std::shared_ptr<arrow::Schema> schema) : schema_{std::move(schema)} {}

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] bool empty() const { return batches_.empty(); }

  void add(std::shared_ptr<arrow::RecordBatch> const& batch) {
    auto const bytes =
        arrow::util::ReferencedBufferSize(*batch).ValueOr(arrow::util::TotalBufferSize(*batch));
    batches_.emplace_back(batch, bytes);
    bytes_ += bytes;
  }

  /// The oldest, until they have more than this size.
  Dataset take(std::int64_t bytes) {
    arrow::RecordBatchVector taken;
    for (; !batches_.empty() && bytes >= 0; batches_.pop_front()) {
      taken.push_back(batches_.front().first);
      bytes -= batches_.front().second;
      bytes_ -= batches_.front().second;
    }
    return scan_frame(*unwrap(arrow::Table::FromRecordBatches(schema_, taken)));
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::deque<std::pair<std::shared_ptr<arrow::RecordBatch>, std::int64_t>> batches_;
  std::int64_t bytes_ = 0;
};

}  // namespace

Dataset scan_stream(arrow::RecordBatchReader& stream, Options const& options,
                    std::int64_t most_in_memory) {
  Backlog backlog{stream.schema()};
  std::int64_t rows = 0;
  auto const read_past = [&](std::int64_t bytes) {
    while (backlog.bytes() <= bytes) {
      auto const batch = unwrap(stream.Next(), text("the stream failed after ", rows, " rows"));
      if (!batch) return false;
      if (options.on_progress) options.on_progress("Reading the stream", rows, 0);
      rows += batch->num_rows();
      backlog.add(batch);
    }
    return true;
  };

  auto quiet = on_host(options);
  quiet.on_progress = nullptr;
  Run run{quiet};
  auto const budget = run.budget({.stores = true});
  if (!read_past(std::min(most_in_memory, budget.fragment))) return backlog.take(backlog.bytes());

  ChunkWriter writer{budget, run};
  auto const outline = std::make_shared<Dataset>(Backlog{stream.schema()}.take(0));
  auto names = outline->column_names();
  std::erase_if(names, [&](auto const& name) { return stream.schema()->GetFieldIndex(name) < 0; });
  auto const schema = outline->schema(names);
  std::vector<StoredChunk> chunks;
  for (bool has_more = true; !backlog.empty();) {
    auto const some = backlog.take(budget.batch);
    std::ranges::move(store_rows(some.source(), schema, budget, writer, run),
                      std::back_inserter(chunks));
    has_more = has_more && read_past(budget.batch);
  }
  // Shuffling must not depend on whether it came to this.
  Origin const origin{.files = {},
                      .parts = scan_frame({}, rows).source().parts(),
                      .locate = {},
                      .outline = {outline, &outline->source()}};
  return Dataset{stored_source(schema, std::move(chunks), origin)};
}

}  // namespace headrace
