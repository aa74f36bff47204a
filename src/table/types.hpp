#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "table/scalar.hpp"

namespace headrace {

using TypePointer = std::shared_ptr<arrow::DataType>;

/// Numbers, booleans and times: the types that kernels write.
bool is_flat(arrow::DataType const& type);

/// Those, decimals, dictionaries of them, and the type of a column that is always null.
bool is_matrix_type(arrow::DataType const& type);

/// Strings and binaries, of any layout.
bool is_text(arrow::DataType const& type);

/// Strings that are the JSON of values which have no one type. The field's metadata says so.
std::shared_ptr<arrow::Field> json_text_field(std::string const& name);
bool is_json_text(arrow::Field const& field);
/// Whether, somewhere in them, one has JSON text where the other has plain text.
bool mix_json_and_text(arrow::Field const& a, arrow::Field const& b);

/// A dictionary's values, an extension's storage, or the type itself.
TypePointer plain_type(TypePointer const& type);

/// Whether only Arrow gathers and joins the type: maps, unions, extensions and what holds them
/// or a dictionary. Pieces keep such arrays on the host.
bool stays_on_host(arrow::DataType const& type);

/// About what a row takes in memory, for budgets.
std::int64_t row_bytes(arrow::DataType const& type);
std::int64_t row_bytes(arrow::Schema const& schema);

inline constexpr std::int64_t seconds_a_day = 86'400;

/// From a stored time to one of the wanted type, or to seconds if that is floating.
TimeScale time_scale(arrow::DataType const& stored, arrow::DataType const& wanted);

/// How many units of a time type make a second; 0 for date32, which counts days, and for others.
std::int64_t ticks_per_second(arrow::DataType const& type);

/// The type with 64-bit offsets throughout, as far as Arrow has them, and without views or runs.
TypePointer widen_offsets(TypePointer const& type);

/// The narrowest type that holds the values of both exactly, or null if there is none.
TypePointer merge_types(TypePointer const& a, TypePointer const& b);

/// As `merge_types`, but any numbers merge, since a matrix rounds each to a float anyway.
TypePointer merge_for_matrix(TypePointer const& a, TypePointer const& b);

}  // namespace headrace
