#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <utility>

#include "sources/parquet/footer.hpp"

namespace headrace::pq {

using ScalarPointer = std::shared_ptr<arrow::Scalar>;

/// The least and the greatest value of a row group's column as the field's type; each a null value
/// unless the footer vouches for it.
std::pair<ScalarPointer, ScalarPointer> group_bounds(Footer const& footer, int row_group,
                                                     arrow::Field const& field);

}  // namespace headrace::pq
