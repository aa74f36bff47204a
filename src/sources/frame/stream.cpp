#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <arrow/util/byte_size.h>

#include <optional>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "headrace/scan.hpp"
#include "io/spool.hpp"

namespace headrace {
namespace {

/// Batches in Arrow's stream format, which are read back by mapping the file.
class BatchSpool {
 public:
  explicit BatchSpool(std::shared_ptr<arrow::Schema> const& schema) {
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.allow_64bit = true;
    writer_ = unwrap(arrow::ipc::MakeStreamWriter(&spool_.output(), schema, options));
  }

  void add(arrow::RecordBatch const& batch) {
    spool_.check_write(writer_->WriteRecordBatch(batch));
  }

  arrow::RecordBatchVector finish() {
    spool_.check_write(writer_->Close());
    auto const mapped =
        unwrap(arrow::io::MemoryMappedFile::Open(spool_.path(), arrow::io::FileMode::READ));
    return unwrap(unwrap(arrow::ipc::RecordBatchStreamReader::Open(mapped))->ToRecordBatches());
  }

 private:
  Spool spool_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

Dataset scan_stream(arrow::RecordBatchReader& stream, Options const& options,
                    std::int64_t most_in_memory) {
  arrow::RecordBatchVector batches;
  std::optional<BatchSpool> spool;
  std::int64_t rows = 0;
  std::int64_t bytes = 0;
  while (auto batch = unwrap(stream.Next(), text("the stream failed after ", rows, " rows"))) {
    if (options.on_progress) options.on_progress("Reading the stream", rows, 0);
    rows += batch->num_rows();
    bytes +=
        arrow::util::ReferencedBufferSize(*batch).ValueOr(arrow::util::TotalBufferSize(*batch));
    if (bytes <= most_in_memory) {
      batches.push_back(std::move(batch));
      continue;
    }
    if (!spool) spool.emplace(stream.schema());
    spool->add(*batch);
  }
  if (spool) std::ranges::move(spool->finish(), std::back_inserter(batches));
  return scan_frame(*unwrap(arrow::Table::FromRecordBatches(stream.schema(), batches)));
}

}  // namespace headrace
