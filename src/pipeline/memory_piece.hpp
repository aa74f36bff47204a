#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "pipeline/piece.hpp"
#include "table/value_view.hpp"

namespace headrace {

/// Some rows of a column, decoded.
struct ColumnRows {
  ValueView values;                         ///< If it is flat.
  std::shared_ptr<arrow::ArrayData> array;  ///< If it is not.
  std::shared_ptr<void const> owner;        ///< Of what the view points to.

  static ColumnRows of(std::shared_ptr<arrow::ArrayData> array, arrow::DataType const& wanted);
};

/// Columns that lie decoded in the device's memory.
class MemoryPiece final : public Piece {
 public:
  /// `views` has a copy of the columns' views on the device.
  MemoryPiece(std::vector<ColumnRows> columns, std::int64_t rows, Buffer views, std::int64_t bytes);

  static std::shared_ptr<MemoryPiece> of(std::vector<ColumnRows> columns, std::int64_t rows,
                                         Run& run);
  static std::shared_ptr<MemoryPiece> of(arrow::ArrayDataVector const& arrays, std::int64_t rows,
                                         Run& run);

  [[nodiscard]] std::int64_t rows() const override { return decoder_.rows; }
  [[nodiscard]] std::int64_t bytes() const override { return bytes_; }
  void write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                    Run& run) const override;
  void write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const override;
  [[nodiscard]] arrow::ArrayDataVector arrays(Run& run) const override;

 private:
  std::vector<ColumnRows> columns_;
  Buffer views_;
  ViewDecoder decoder_;
  std::int64_t bytes_;
};

}  // namespace headrace
