#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <vector>

#include "io/listing.hpp"

namespace headrace {

/// Files with the values that folders such as `day=3` give them, a row for each.
struct PartitionedFiles {
  std::vector<Location> files;
  std::shared_ptr<arrow::RecordBatch> values;

  /// A column is int32 or int64 if all its values are, and else text.
  static PartitionedFiles of(Listing listing);

  /// Drops the files that the condition rules out, but for one to give the schema. Returns what of
  /// the condition is still to be applied to rows.
  std::optional<arrow::compute::Expression> prune(arrow::compute::Expression const& condition);

  std::vector<bool> in_every_path;  ///< For each column.
};

}  // namespace headrace
