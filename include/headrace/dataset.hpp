#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "headrace/options.hpp"
#include "headrace/table.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

class Source;

using ColumnNames = std::vector<std::string>;

/// What loading some columns would involve.
struct Estimate {
  std::vector<Route> routes;
  std::int64_t fragments = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t working_bytes = 0;  ///< Device memory in use while loading, beside the result.
};

/// Rows in storage. Only footers have been read; copies are cheap and may be used concurrently.
class Dataset {
 public:
  explicit Dataset(std::shared_ptr<Source const> source);

  [[nodiscard]] std::int64_t num_rows() const;
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] ColumnNames const& column_names() const;
  /// The types that `to_table` gives. A clash between files counts only for these columns.
  [[nodiscard]] std::shared_ptr<arrow::Schema> schema(ColumnNames const& columns) const;
  /// Throws what `to_matrix` would about these columns, without reading them.
  void check_matrix(ColumnNames const& columns) const;

  [[nodiscard]] Table to_table(ColumnNames const& columns, Options const& options) const;
  /// `dtype` is float32 or float64. Nulls become NaN, and times become seconds.
  [[nodiscard]] Tensor to_matrix(ColumnNames const& columns, DType dtype,
                                 Options const& options) const;
  [[nodiscard]] Estimate estimate(ColumnNames const& columns, Options const& options) const;

  [[nodiscard]] Source const& source() const { return *source_; }

 private:
  std::shared_ptr<Source const> source_;
};

/// Opens Parquet files, folders and glob patterns, in the order given.
/// What a folder or a pattern holds is taken in sorted path order.
Dataset scan(std::vector<std::string> const& paths, Options const& options = {});

}  // namespace headrace
