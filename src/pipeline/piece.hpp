#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>

#include "pipeline/run.hpp"
#include "table/table_builder.hpp"
#include "table/targets.hpp"

namespace headrace {

/// Which of a piece's columns each one of a matrix is, or -1 to leave it as it is.
/// Empty for all in order.
using ColumnChoice = std::span<std::int32_t const>;

/// A fragment in the device's memory, in a form that is cheap to keep and quick to decode.
/// Its work has finished when a call returns.
class Piece {
 public:
  virtual ~Piece() = default;

  [[nodiscard]] virtual std::int64_t rows() const = 0;
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
  /// Of flat columns. `rows.begin` goes to the target's first row.
  virtual void write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                            Run& run) const = 0;
  virtual void write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const = 0;
  /// The other columns, with null for the flat ones. They are `compact`, and on the device but for
  /// the values of dictionaries and the types that `stays_on_host`.
  [[nodiscard]] virtual arrow::ArrayDataVector arrays(Run& run) const = 0;

  void append_to(TableBuilder& table, std::int64_t first_row, Run& run) const;
  /// All columns as `arrays` gives some, in working memory.
  [[nodiscard]] arrow::ArrayDataVector decode(arrow::Schema const& schema, Run& run) const;
};

/// Puts the choice where kernels can read it, for as long as the result lives.
[[nodiscard]] Buffer apply_choice(ColumnChoice choice, MatrixTarget& target, Run& run);

}  // namespace headrace
