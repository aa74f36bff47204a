#pragma once

// The columns that our decoders do not cover.

#include <arrow/type_fwd.h>

#include "io/file.hpp"
#include "sources/parquet/fragment_plan.hpp"
#include "sources/parquet/page_reading.hpp"

namespace headrace::pq {

/// A column that is not flat in host memory, compact, with the type that the schema gives it.
std::shared_ptr<arrow::ArrayData> read_array(FragmentPlan const& plan, int column,
                                             File const& file);

/// A numeric column of a whole row group as plain pages in host memory, so that it takes the
/// same way into a matrix or a table as any other.
PageSet read_as_pages(FragmentPlan const& plan, int column, File const& file, Allocator& allocator);

}  // namespace headrace::pq
