#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/source.hpp"
#include "sources/parquet/fragment_plan.hpp"
#include "sources/parquet/page_reading.hpp"

namespace headrace::pq {

/// A fragment's pages, decompressed and indexed but still encoded.
class ParquetPiece final : public Piece {
 public:
  /// Starts preparing the pages on `queue`, which has waited for them. `arrays` has the columns
  /// that are not flat.
  ParquetPiece(FragmentPlan const& plan, std::span<PageSet const> sets,
               std::vector<arrow::ArrayVector> arrays, Queue const& queue, Run& run);

  /// Waits for the queue, and throws if the decoders have met damage.
  void check(Queue const& queue) const;

  [[nodiscard]] std::int64_t rows() const override { return plan_->rows; }
  [[nodiscard]] std::int64_t bytes() const override;
  void write_matrix(RowRange rows, MatrixTarget target, Run& run) const override;
  void write_table(TableBuilder& table, std::int64_t first_row, Run& run) const override;

 private:
  std::vector<Chunk> describe_chunks(std::span<Page const> pages, Queue const& queue, Run& run);

  FragmentPlan const* plan_;
  std::vector<arrow::ArrayVector> arrays_;
  std::vector<Buffer> memory_;
  FragmentView view_;
};

}  // namespace headrace::pq
