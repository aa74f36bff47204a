#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "batches/row_reader.hpp"
#include "headrace/batches.hpp"
#include "memory/lender.hpp"
#include "pipeline/matrix_layout.hpp"
#include "table/gather.hpp"

namespace headrace {

/// An output with its columns checked.
struct OutputLayout {
  explicit OutputLayout(BatchOutput wanted);

  BatchOutput output;
  MatrixLayout matrix;
  std::shared_ptr<arrow::Schema> schema;
  std::int64_t row_bytes = 0;
};

/// The rows of one output that batches are being drawn from.
class Window {
 public:
  /// `ranges` are all the rows that will come, and `draw_rows` about how many are drawn at once.
  Window(OutputLayout const& layout, std::span<RowRange const> ranges, std::int64_t draw_rows,
         Budget const& budget, Loader::Pulse pulse, Run& run);

  /// Puts the next rows in place of those before.
  void refill(std::int64_t rows);

  /// Adds a batch of each size to the steps, taking the chosen rows in turn.
  void draw(Rows chosen, std::span<std::int64_t const> sizes, std::span<Step> steps);

 private:
  Tensor draw_tensor(Rows chosen, Workspace const& work);

  OutputLayout const* layout_;
  Run* run_;
  RowReader reader_;
  Lender lender_;
  Buffer matrix_;
  arrow::ArrayDataVector columns_;
};

}  // namespace headrace
