#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

namespace headrace {

using TypePointer = std::shared_ptr<arrow::DataType>;

/// Numbers, booleans and times: the types that kernels write.
bool is_flat(arrow::DataType const& type);

/// Those, decimals, and the type of a column that is always null.
bool is_matrix_type(arrow::DataType const& type);

/// How many units of a time type make a second; 0 for date32, which counts days, and for others.
std::int64_t ticks_per_second(arrow::DataType const& type);

/// The type with 64-bit offsets throughout, as far as Arrow has them.
TypePointer widen_offsets(TypePointer const& type);

/// The narrowest type that holds the values of both exactly, or null if there is none.
TypePointer merge_types(TypePointer const& a, TypePointer const& b);

/// As `merge_types`, but any numbers merge, since a matrix rounds each to a float anyway.
TypePointer merge_for_matrix(TypePointer const& a, TypePointer const& b);

}  // namespace headrace
