#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "headrace/dataset.hpp"
#include "pipeline/loader.hpp"
#include "pipeline/matrix_layout.hpp"
#include "table/screen.hpp"

namespace headrace {

enum class Order : std::uint8_t { by_row, by_column };

/// Contiguous float32 values on the run's device, good until the next batch is asked for.
struct Batch {
  float const* values = nullptr;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
};

/// A dataset's features as a matrix that is never whole. Every pass gives the same batches, and
/// each is decoded while the one before is in use. Infinity is a DataError: no trainer takes it.
class MatrixBatches {
 public:
  /// `demand` is the consumer's. With `replayed`, pages are kept
  /// for later passes as far as the budget allows.
  MatrixBatches(Dataset data, MatrixLayout layout, Demand const& demand, bool replayed, Run& run);
  MatrixBatches(MatrixBatches const&) = delete;
  MatrixBatches& operator=(MatrixBatches const&) = delete;
  ~MatrixBatches();

  [[nodiscard]] std::int64_t rows() const { return data_.num_rows(); }
  [[nodiscard]] std::int64_t columns() const { return layout_.width(); }
  /// Of each batch but the last, in a pass over all columns.
  [[nodiscard]] std::int64_t batch_rows() const;

  void begin_pass(std::string task, Order order);
  /// A pass over only these columns, in ascending order. Unless the Store has all, it reads
  /// their bytes alone.
  void begin_pass(std::string task, Order order, std::span<int const> columns);

  /// Work that reads the previous batch must have finished.
  std::optional<Batch> next();
  void end_pass();

  /// For each batch, once there has been a pass over all columns in column order.
  [[nodiscard]] std::vector<Tally> const& tallies() const { return tallies_; }
  /// Zeros and NaN in row order, with the shape and tally of that batch. It is good until the next
  /// one, and may be asked for between the start of a pass and its first batch.
  Batch stand_in(std::string_view task, std::size_t number);

  /// About what a pass takes on the device, beside the pages that are kept.
  [[nodiscard]] std::int64_t working_bytes() const;

 private:
  class Pass;

  Dataset data_;
  MatrixLayout layout_;
  Run* run_;
  Budget budget_;
  std::unique_ptr<Plan const> plan_;
  KeptPieces store_;
  std::array<Buffer, 2> buffers_;
  std::int64_t rows_screened_ = 0;
  std::vector<Tally> tallies_;
  std::unique_ptr<Pass> pass_;
};

}  // namespace headrace
