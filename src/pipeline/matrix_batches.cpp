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

/// Whole rows, and at least one.
std::int64_t batch_bytes(std::int64_t budget, std::int64_t rows, std::int64_t columns) {
  if (columns == 0) throw UsageError{"there are no feature columns"};
  auto const row_bytes = columns * value_bytes;
  return std::max<std::int64_t>(std::min(budget / row_bytes, rows), 1) * row_bytes;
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
      values_{run.allocator().scratch(batch_bytes(budget_.batch, rows(), this->columns()))} {}

void MatrixBatches::begin_pass(std::string task, Order order) {
  begin_pass(*plan_, &store_, columns_, std::move(task), order);
}

void MatrixBatches::begin_pass(std::string task, Order order, std::span<int const> columns) {
  if (columns.size() == columns_.size()) return begin_pass(std::move(task), order);
  ColumnNames names;
  for (auto const column : columns) names.push_back(columns_[column]);
  if (store_.size() == plan_->fragments().size()) {
    begin_pass(*plan_, &store_, std::move(names), std::move(task), order);
    selection_ = run_->allocator().scratch_copy(columns, run_->queue());
    return;
  }
  auto plan = make_plan(data_, data_.schema(names), Form::matrix, budget_, *run_);
  begin_pass(*plan, nullptr, std::move(names), std::move(task), order);
  partial_plan_ = std::move(plan);
}

void MatrixBatches::begin_pass(Plan const& plan, PieceStore* store, ColumnNames columns,
                               std::string task, Order order) {
  piece_.reset();
  selection_ = {};
  loader_ = std::make_unique<Loader>(plan, budget_.window, store, std::move(task), *run_);
  pass_columns_ = std::move(columns);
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
  auto const width = std::ssize(pass_columns_);
  Batch const batch{.values = values_.data<float>(),
                    .first_row = row_,
                    .rows = std::min(values_.size / (width * value_bytes), rows() - row_),
                    .columns = width};
  bool const by_row = order_ == Order::by_row;
  MatrixTarget const target{.data = values_.data(),
                            .value_bytes = value_bytes,
                            .row_stride = by_row ? batch.columns : 1,
                            .column_stride = by_row ? 1 : batch.rows,
                            .columns = static_cast<std::int32_t>(width),
                            .selection = selection_.data<std::int32_t>()};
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
    auto const& column = pass_columns_[by_row ? at % batch.columns : at / batch.rows];
    throw DataError{text(data_.source().locate(column, row),
                         ": the value is infinite or too large for float32; make it null, or drop "
                         "the column")};
  }
  if (batch.columns == columns()) rows_screened_ = row_;
}

}  // namespace headrace
