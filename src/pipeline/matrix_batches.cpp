#include "pipeline/matrix_batches.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <numeric>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/matrix.hpp"

namespace headrace {
namespace {

constexpr std::int64_t value_bytes = sizeof(float);

}  // namespace

/// One thread at a time decodes, and it alone touches the loader and the Store.
class MatrixBatches::Pass {
 public:
  Pass(MatrixBatches& owner, std::string task, Order order, std::span<int const> columns)
      : owner_{&owner},
        run_{owner.run_},
        task_{std::move(task)},
        by_row_{order == Order::by_row},
        layout_{owner.layout_.subset(columns)} {
    auto const* plan = owner.plan_.get();
    auto* store = &owner.store_;
    if (!has_all_columns() && store->size() == plan->fragments().size()) {
      choice_.assign(columns.begin(), columns.end());
    } else if (!has_all_columns()) {
      own_plan_ = plan_matrix(owner.data_.source(), layout_, owner.budget_, *run_);
      plan = own_plan_.get();
      store = nullptr;
    }
    auto const pulse = [this](std::int64_t) {
      if (abandoned_) throw Error{"the pass was abandoned"};
    };
    loader_ = std::make_unique<Loader>(*plan, owner.budget_.window, store, pulse, *run_);
    start_batch();
  }

  Pass(Pass const&) = delete;
  Pass& operator=(Pass const&) = delete;
  ~Pass() { abandoned_ = true; }

  std::optional<Batch> next() {
    Run::Timer const timer{*run_, "read and decode"};
    auto const report = [this] { run_->progress(task_, rows_given_, owner_->rows()); };
    report();
    if (!coming_.valid()) return std::nullopt;
    while (coming_.wait_for(std::chrono::milliseconds{50}) != std::future_status::ready) report();
    auto const batch = coming_.get();
    rows_given_ += batch.rows;
    start_batch();
    return batch;
  }

 private:
  [[nodiscard]] bool has_all_columns() const { return layout_.width() == owner_->columns(); }

  void start_batch() {
    if (rows_given_ == owner_->rows()) return;
    std::swap(owner_->buffers_[0], owner_->buffers_[1]);
    coming_ = std::async(std::launch::async, [this, first_row = rows_given_] {
      cuda::DeviceScope const scope{run_->device()};
      return decode(first_row, owner_->buffers_[0]);
    });
  }

  Batch decode(std::int64_t first_row, Buffer const& buffer) {
    auto const width = layout_.width();
    Batch const batch{
        .values = buffer.data<float>(),
        .first_row = first_row,
        .rows = std::min(buffer.size / (width * value_bytes), owner_->rows() - first_row),
        .columns = width};
    MatrixTarget const target{.data = buffer.data(),
                              .value_bytes = value_bytes,
                              .row_stride = by_row_ ? width : 1,
                              .column_stride = by_row_ ? 1 : batch.rows,
                              .columns = static_cast<std::int32_t>(width)};
    for (std::int64_t filled = 0; filled < batch.rows;) {
      if (!piece_) {
        piece_ = loader_->next();
        row_in_piece_ = 0;
      }
      RowRange const range{.begin = row_in_piece_,
                           .end = std::min(piece_->rows(), row_in_piece_ + batch.rows - filled)};
      piece_->write_matrix(range, target.from_row(filled), choice_, *run_);
      filled += range.size();
      row_in_piece_ = range.end;
      if (row_in_piece_ == piece_->rows()) piece_.reset();
    }
    if (first_row + batch.rows > owner_->rows_screened_) screen(batch);
    return batch;
  }

  void screen(Batch const& batch) {
    if (by_row_ || !has_all_columns()) {
      reject_infinity(batch);
    } else {
      auto const tally = tally_values(batch.values, batch.rows, batch.columns, run_->queue(),
                                      run_->allocator(), run_->pool());
      if (tally.infinite != 0) reject_infinity(batch);
      owner_->tallies_.push_back(tally);
    }
    if (has_all_columns()) owner_->rows_screened_ = batch.first_row + batch.rows;
  }

  void reject_infinity(Batch const& batch) {
    auto const at = find_rejected(batch.values, batch.rows * batch.columns, Accepted{},
                                  run_->queue(), run_->allocator(), run_->pool());
    if (at >= 0) {
      auto const row = batch.first_row + (by_row_ ? at / batch.columns : at % batch.rows);
      auto const& column = layout_.source_name(by_row_ ? at % batch.columns : at / batch.rows);
      throw DataError{text(owner_->data_.source().locate(column, row),
                           ": the value is infinite or too large for float32; make it null, or "
                           "drop the column")};
    }
  }

  MatrixBatches* owner_;
  Run* run_;
  std::string task_;
  bool by_row_;
  MatrixLayout layout_;
  std::vector<std::int32_t> choice_;
  std::unique_ptr<Plan const> own_plan_;
  std::unique_ptr<Loader> loader_;
  std::shared_ptr<Piece const> piece_;
  std::int64_t row_in_piece_ = 0;

  // The calling thread's. The future is last, since destroying it waits for the other thread.
  std::int64_t rows_given_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::future<Batch> coming_;
};

MatrixBatches::MatrixBatches(Dataset data, MatrixLayout layout, Demand const& demand, bool replayed,
                             Run& run)
    : data_{std::move(data)},
      layout_{std::move(layout)},
      run_{&run},
      budget_{run.budget(demand)},
      plan_{plan_matrix(data_.source(), layout_, budget_, run)},
      store_{run.device(), replayed && !data_.source().is_stored() ? budget_.pages : 0, *plan_} {
  if (columns() == 0) throw UsageError{"there are no feature columns"};
  auto const row_bytes = columns() * value_bytes;
  auto const length = std::max<std::int64_t>(std::min(budget_.batch / row_bytes, rows()), 1);
  buffers_[0] = run.allocator().scratch(length * row_bytes);
  buffers_[1] =
      replayed || length < rows() ? run.allocator().scratch(buffers_[0].size) : buffers_[0];
}

MatrixBatches::~MatrixBatches() = default;

void MatrixBatches::begin_pass(std::string task, Order order) {
  std::vector<int> all(columns());
  std::iota(all.begin(), all.end(), 0);
  begin_pass(std::move(task), order, all);
}

void MatrixBatches::begin_pass(std::string task, Order order, std::span<int const> columns) {
  pass_.reset();
  pass_ = std::make_unique<Pass>(*this, std::move(task), order, columns);
}

std::optional<Batch> MatrixBatches::next() { return pass_->next(); }

std::int64_t MatrixBatches::batch_rows() const {
  return buffers_[0].size / (columns() * value_bytes);
}

void MatrixBatches::end_pass() { pass_.reset(); }

Batch MatrixBatches::stand_in(std::string_view task, std::size_t number) {
  auto const first_row = static_cast<std::int64_t>(number) * batch_rows();
  auto const count = std::min(batch_rows(), rows() - first_row);
  run_->progress(task, first_row + count, rows());

  std::int64_t const fullest = tallies_[number].fullest_row;
  auto const rest = static_cast<std::int64_t>(tallies_[number].present) - fullest;
  auto const others = std::max<std::int64_t>(count - 1, 1);
  // The pass's thread has the run's queue, and the other buffer.
  auto const work = Workspace::for_scratch(Queue{run_->device()}, run_->allocator(), run_->pool());
  work.run_async(ops::FillStandIn{.values = buffers_[1].data<float>(),
                                  .columns = columns(),
                                  .fullest = fullest,
                                  .each = rest / others,
                                  .longer = rest % others},
                 count);
  work.queue.synchronize();
  return {.values = buffers_[1].data<float>(),
          .first_row = first_row,
          .rows = count,
          .columns = columns()};
}

std::int64_t MatrixBatches::working_bytes() const {
  return plan_->working_bytes(budget_.window, run_->most_flights()) + 2 * buffers_[1].size;
}

}  // namespace headrace
