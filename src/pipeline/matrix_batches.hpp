#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "headrace/dataset.hpp"
#include "pipeline/loader.hpp"

namespace headrace {

enum class Order : std::uint8_t { by_row, by_column };

/// Contiguous float32 values on the run's device, good until the next batch is asked for.
struct Batch {
  float const* values = nullptr;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// A dataset's features as a matrix that is never whole. Every pass gives the same batches.
/// Infinity is a DataError, because no trainer takes it.
class MatrixBatches {
 public:
  /// `reserved` is the GPU memory that the consumer will take. With `replayed`, pages are kept
  /// for later passes as far as the budget allows.
  MatrixBatches(Dataset data, ColumnNames columns, std::int64_t reserved, bool replayed, Run& run);

  [[nodiscard]] std::int64_t rows() const { return data_.num_rows(); }
  [[nodiscard]] std::int64_t columns() const { return std::ssize(columns_); }

  /// Nothing is read until a batch is asked for.
  void begin_pass(std::string task, Order order);
  /// A pass over only these columns, in ascending order. Unless the Store has all, it reads
  /// their bytes alone.
  void begin_pass(std::string task, Order order, std::span<int const> columns);
  /// Work that reads the previous batch must have finished.
  std::optional<Batch> next();

 private:
  void begin_pass(Plan const& plan, PieceStore* store, ColumnNames columns, std::string task,
                  Order order);
  void reject_infinity(Batch const& batch);

  Dataset data_;
  ColumnNames columns_;
  Run* run_;
  Budget budget_;
  std::unique_ptr<Plan const> plan_;
  PieceStore store_;
  Buffer values_;
  std::int64_t rows_screened_ = 0;

  // The current pass.
  std::unique_ptr<Plan const> partial_plan_;
  Buffer selection_;
  ColumnNames pass_columns_;
  Order order_ = Order::by_row;
  std::unique_ptr<Loader> loader_;
  std::shared_ptr<Piece const> piece_;
  std::int64_t row_in_piece_ = 0;
  std::int64_t row_ = 0;
};

}  // namespace headrace
