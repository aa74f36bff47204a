#include "pipeline/matrix_batches.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/matrix.hpp"
#include "table/screen.hpp"

namespace headrace {
namespace {

constexpr std::int64_t value_bytes = sizeof(float);

std::int64_t rows_per_batch(std::int64_t batch_bytes, std::int64_t rows, std::int64_t columns) {
  if (columns == 0) throw UsageError{"there are no feature columns"};
  return std::max<std::int64_t>(std::min(batch_bytes / (columns * value_bytes), rows), 1);
}

}  // namespace

MatrixBatches::MatrixBatches(Dataset data, ColumnNames columns, std::int64_t reserved,
                             bool replayed, Run& run)
    : data_{std::move(data)},
      columns_{std::move(columns)},
      run_{&run},
      budget_{run.budget(reserved)},
      plan_{make_plan(data_, matrix_schema(data_, columns_), Form::matrix, budget_, run)},
      store_{replayed ? budget_.store : 0},
      batch_rows_{rows_per_batch(budget_.batch, rows(), this->columns())},
      values_{run.allocator().scratch(batch_rows_ * this->columns() * value_bytes, run.queue())} {}

void MatrixBatches::begin_pass(std::string task, Order order) {
  piece_.reset();
  loader_ = std::make_unique<Loader>(*plan_, budget_.window, &store_, std::move(task), *run_);
  order_ = order;
  row_ = 0;
}

std::optional<Batch> MatrixBatches::next() {
  if (row_ == rows()) {
    // Reports the pass as complete.
    loader_->next();
    return std::nullopt;
  }
  Run::Timer const timer{*run_, "decode"};
  Batch const batch{.values = values_.data<float>(),
                    .first_row = row_,
                    .rows = std::min(batch_rows_, rows() - row_),
                    .columns = columns()};
  bool const by_row = order_ == Order::by_row;
  MatrixTarget const target{.data = values_.data(),
                            .value_bytes = value_bytes,
                            .row_stride = by_row ? batch.columns : 1,
                            .column_stride = by_row ? 1 : batch.rows};
  for (std::int64_t filled = 0; filled < batch.rows;) {
    if (!piece_) {
      piece_ = loader_->next();
      row_in_piece_ = 0;
    }
    RowRange const range{.begin = row_in_piece_,
                         .end = std::min(piece_->rows(), row_in_piece_ + batch.rows - filled)};
    piece_->write_matrix(range, target.from_row(filled), *run_);
    filled += range.size();
    row_in_piece_ = range.end;
    if (row_in_piece_ == piece_->rows()) piece_.reset();
  }
  row_ += batch.rows;
  if (row_ > rows_screened_) reject_infinity(batch);
  return batch;
}

void MatrixBatches::reject_infinity(Batch const& batch) {
  auto const at = find_rejected(batch.values, batch.rows * batch.columns, Accepted{}, run_->queue(),
                                run_->allocator(), run_->pool());
  if (at >= 0) {
    bool const by_row = order_ == Order::by_row;
    auto const row = batch.first_row + (by_row ? at / batch.columns : at % batch.rows);
    auto const& column = columns_[by_row ? at % batch.columns : at / batch.rows];
    throw DataError{text(data_.source().locate(column, row),
                         ": the value is infinite or too large for float32; make it null, or drop "
                         "the column")};
  }
  rows_screened_ = row_;
}

}  // namespace headrace
