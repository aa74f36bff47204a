#pragma once

#include <optional>

#include "core/text.hpp"
#include "pipeline/matrix_batches.hpp"

namespace headrace::xgboost {

/// Given cut points, XGBoost's first pass only counts values, so stand-ins serve it as well as the
/// data would. Meanwhile the data is read ahead for the next.
class Passes {
 public:
  explicit Passes(MatrixBatches& batches) : batches_{&batches} { begin_reading(); }

  void restart() {
    counting_ = counting_ && !has_counted_;
    next_stand_in_ = 0;
    if (has_read_) begin_reading();
  }

  /// Of those that have data, from 1; 0 during the counting.
  [[nodiscard]] int number() const { return counting_ ? 0 : passes_ - 1; }

  std::optional<Batch> next() {
    if (!counting_) {
      has_read_ = true;
      return batches_->next();
    }
    has_counted_ = next_stand_in_ == batches_->tallies().size();
    if (has_counted_) return std::nullopt;
    return batches_->stand_in("XGBoost pass 1", next_stand_in_++);
  }

 private:
  void begin_reading() {
    batches_->begin_pass(text("XGBoost pass ", ++passes_), Order::by_row);
    has_read_ = false;
  }

  MatrixBatches* batches_;
  std::size_t next_stand_in_ = 0;
  int passes_ = 1;
  bool counting_ = true;
  bool has_counted_ = false;
  bool has_read_ = false;
};

}  // namespace headrace::xgboost
