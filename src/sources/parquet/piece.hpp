#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/source.hpp"
#include "sources/parquet/fragment_plan.hpp"
#include "sources/parquet/page_reading.hpp"
#include "sources/parquet/text.hpp"

namespace headrace::pq {

/// A fragment's pages, decompressed and indexed but still encoded.
class ParquetPiece final : public Piece {
 public:
  /// Starts preparing the pages on `queue`, which has waited for them. `arrays` has the columns
  /// that are neither flat nor text in pages.
  ParquetPiece(FragmentPlan const& plan, std::span<PageSet const> sets,
               arrow::ArrayDataVector arrays, Queue const& queue, Run& run);

  /// Waits for the queue, and throws if the decoders have met damage.
  void check(Queue const& queue) const;

  [[nodiscard]] std::int64_t rows() const override { return plan_->rows; }
  [[nodiscard]] std::int64_t bytes() const override;
  void write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                    Run& run) const override;
  void write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const override;
  [[nodiscard]] arrow::ArrayDataVector arrays(Run& run) const override;

 private:
  void place_expansions(std::span<Page> pages, Queue const& queue, Run& run);
  std::vector<Chunk> describe_chunks(std::span<Page const> pages, Queue const& queue, Run& run);

  FragmentPlan const* plan_;
  arrow::ArrayDataVector arrays_;
  std::vector<TextEntries> entries_;  ///< For each column.
  std::vector<Buffer> memory_;
  FragmentView view_;
};

}  // namespace headrace::pq
