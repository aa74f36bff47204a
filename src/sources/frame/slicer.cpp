#include "sources/frame/slicer.hpp"

#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "pipeline/host_plan.hpp"
#include "table/conform.hpp"
#include "table/views.hpp"

namespace headrace {
namespace {

ValueView view_of(StridedValues const& values, arrow::DataType const& wanted) {
  auto scalar = values.bfloat16 ? Scalar::bfloat16 : scalar_of(*values.type);
  if (scalar == Scalar::bit) scalar = Scalar::bool8;
  return {.data = static_cast<std::uint8_t const*>(values.first.get()),
          .stride = values.stride,
          .scale = time_scale(*values.type, wanted),
          .scalar = scalar,
          .nan_is_null = values.nan_is_null};
}

}  // namespace

Slicer::Slicer(FrameColumn column, TypePointer wanted)
    : column_{std::move(column)}, wanted_{std::move(wanted)} {
  if (auto const* chunks = std::get_if<Chunks>(&column_.values)) {
    for (auto const& chunk : (*chunks)->chunks()) ends_.push_back(rows() + chunk->length());
  }
}

std::int64_t Slicer::bytes_of_a_row() const {
  auto const* chunks = std::get_if<Chunks>(&column_.values);
  if (chunks == nullptr) return row_bytes(*std::get<StridedValues>(column_.values).type);
  if (arrow::is_fixed_width((*chunks)->type()->id())) return row_bytes(*(*chunks)->type());
  auto const bytes = arrow::util::ReferencedBufferSize(**chunks);
  return 1 + (bytes.ok() ? *bytes : arrow::util::TotalBufferSize(**chunks)) /
                 std::max<std::int64_t>(rows(), 1);
}

ColumnRows Slicer::slice(RowRange rows) const {
  if (auto const* values = std::get_if<StridedValues>(&column_.values)) {
    return {.values = view_of(*values, *wanted_).from_row(rows.begin), .array = {}, .owner = {}};
  }
  arrow::ArrayVector arrays;
  auto chunk = std::ranges::upper_bound(ends_, rows.begin) - ends_.begin();
  for (auto row = rows.begin; row < rows.end; row = ends_[chunk++]) {
    auto const& whole = *std::get<Chunks>(column_.values)->chunk(static_cast<int>(chunk));
    if (whole.length() == 0) continue;
    arrays.push_back(whole.Slice(whole.length() - (ends_[chunk] - row), rows.end - row));
  }
  try {
    return conform_rows(arrays, wanted_);
  } catch (RowError const& error) {
    throw DataError{text("column ", in_quotes(column_.name), ", row ", rows.begin + error.row, ": ",
                         error.what())};
  } catch (DataError const& error) {
    throw DataError{text("column ", in_quotes(column_.name), ": ", error.what())};
  }
}

}  // namespace headrace
