#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "headrace/table.hpp"
#include "table/growing_array.hpp"
#include "table/targets.hpp"
#include "table/workspace.hpp"

namespace headrace {

/// The flat columns of a schema in one block, for decoders to fill in place.
class FlatColumns {
 public:
  FlatColumns(arrow::FieldVector fields, std::int64_t rows, Workspace const& work);

  /// One for each column, in the device's memory. Those that are not flat have no layout.
  [[nodiscard]] ColumnTarget* targets() const { return targets_.data<ColumnTarget>(); }

  /// Null for the columns that are not flat.
  [[nodiscard]] arrow::ArrayDataVector finish() const;

 private:
  struct Parts {
    Buffer values;
    Buffer validity;
  };

  arrow::FieldVector fields_;
  std::int64_t rows_;
  Queue queue_;
  std::vector<Parts> parts_;
  Buffer targets_;
};

/// Flat columns are decoded into their final place. The others come as arrays and are joined at
/// the end, when their size is known, or else `grow` on the host as results of their own.
class TableBuilder {
 public:
  TableBuilder(std::shared_ptr<arrow::Schema> schema, std::int64_t rows, Workspace work,
               bool grow = false);

  [[nodiscard]] ColumnTarget* targets() const { return flat_.targets(); }

  /// The next rows of the columns that are not flat, as a Piece gives them.
  void append(arrow::ArrayDataVector const& arrays);

  /// As `join` leaves them.
  arrow::ArrayDataVector finish();

 private:
  std::shared_ptr<arrow::Schema> schema_;
  Workspace work_;
  FlatColumns flat_;
  std::vector<arrow::ArrayDataVector> parts_;
  std::map<int, GrowingArray> growing_;
};

/// Of columns as `join` and `gather` leave them.
Table make_table(std::shared_ptr<arrow::Schema> schema, std::int64_t rows,
                 arrow::ArrayDataVector columns, Workspace const& work);

}  // namespace headrace
