#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pipeline/source.hpp"

namespace headrace {

struct MatrixColumn {
  std::string name;
  int source = 0;    ///< In the layout's schema.
  int element = -1;  ///< Its place in a list.
  /// If set, it holds places among these, and NaN for a value that is not one.
  std::shared_ptr<arrow::Array> categories;

  [[nodiscard]] bool is_plain() const { return element < 0 && !categories; }
};

/// How a source's columns become a matrix's.
struct MatrixLayout {
  std::shared_ptr<arrow::Schema> schema;  ///< What the source is asked for.
  std::vector<MatrixColumn> columns;

  /// Throws for columns that cannot be part of a matrix, naming them.
  static MatrixLayout of(Source const& source, ColumnNames const& names, DType dtype,
                         Categories const& categories = {});

  [[nodiscard]] std::int64_t width() const { return std::ssize(columns); }
  [[nodiscard]] ColumnNames names() const;
  [[nodiscard]] std::string const& source_name(std::int64_t column) const;
  /// `chosen` is in ascending order.
  [[nodiscard]] MatrixLayout subset(std::span<int const> chosen) const;
};

}  // namespace headrace
