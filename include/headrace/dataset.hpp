#pragma once

#include <arrow/compute/type_fwd.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "headrace/options.hpp"
#include "headrace/table.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

class Source;
struct Split;

using ColumnNames = std::vector<std::string>;

/// For some columns, the values that codes 0, 1, 2… stand for: large strings or integers.
using Categories = std::map<std::string, std::shared_ptr<arrow::Array>>;

/// What loading some columns would involve.
struct Estimate {
  std::vector<Route> routes;
  std::int64_t fragments = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t working_bytes = 0;  ///< Device memory in use while loading, beside the result.
};

/// The bad records that were left out of files.
struct Skipped {
  std::int64_t records = 0;
  std::string first;  ///< Its place and cause.
};

struct SplitSpec {
  /// Rows with one value of this column stay together.
  std::optional<std::string> by;
  std::uint64_t seed = 0;
};

/// Rows in storage or in memory, not yet loaded. Copies are cheap and may be used concurrently.
class Dataset {
 public:
  explicit Dataset(std::shared_ptr<Source const> source);

  [[nodiscard]] std::int64_t num_rows() const;
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] Skipped skipped() const;
  [[nodiscard]] ColumnNames const& column_names() const;
  /// The types that `to_table` gives. A clash between files counts only for these columns.
  [[nodiscard]] std::shared_ptr<arrow::Schema> schema(ColumnNames const& columns) const;
  /// About what a row of these columns takes in a table.
  [[nodiscard]] std::int64_t row_bytes(ColumnNames const& columns) const;
  /// Says where a value is, for a message: its file and line, as far as they are known.
  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const;
  /// The columns of `to_matrix`, in which a list `x` becomes `x_0`, `x_1`… Throws what it would.
  [[nodiscard]] ColumnNames matrix_names(ColumnNames const& columns) const;
  /// The same for XGBoost, which takes categories too.
  [[nodiscard]] ColumnNames feature_names(ColumnNames const& columns) const;

  [[nodiscard]] Table to_table(ColumnNames const& columns, Options const& options) const;
  /// `dtype` is float32 or float64. Nulls become NaN, and times become seconds.
  [[nodiscard]] Tensor to_matrix(ColumnNames const& columns, DType dtype,
                                 Options const& options) const;
  /// A copy of the columns in the Store, for the options' device. Their limits stay with it.
  [[nodiscard]] Dataset persist(ColumnNames const& columns, Options const& options) const;
  [[nodiscard]] Estimate estimate(ColumnNames const& columns, Options const& options) const;

  /// The sorted values of those columns that are text, or dictionaries of text or integers.
  /// A column that is nearly unique is a UsageError.
  [[nodiscard]] Categories categories(ColumnNames const& columns, Options const& options) const;

  // These read the columns that decide, and keep a bit for each row. Rows keep their order.

  [[nodiscard]] Dataset filter(arrow::compute::Expression const& condition,
                               Options const& options = {}) const;
  /// Holds out about this fraction of the rows.
  [[nodiscard]] Split split(double fraction, SplitSpec const& spec = {},
                            Options const& options = {}) const;
  /// Each row is held out in one of the splits.
  [[nodiscard]] std::vector<Split> folds(int count, SplitSpec const& spec = {},
                                         Options const& options = {}) const;

  [[nodiscard]] Source const& source() const { return *source_; }

 private:
  std::shared_ptr<Source const> source_;
};

struct Split {
  Dataset train;
  Dataset valid;
};

}  // namespace headrace
