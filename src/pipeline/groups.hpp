#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "headrace/dataset.hpp"

namespace headrace {

/// Rows with equal values of a column, numbered in the order of first appearance.
struct Groups {
  std::vector<std::int32_t> of_row;
  std::vector<std::int64_t> sizes;
  std::int64_t first_null_row = -1;  ///< The nulls are one group.

  static Groups by(Dataset const& data, std::string const& column, Options const& options);
};

}  // namespace headrace
