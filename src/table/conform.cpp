#include "table/conform.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api.h>
#include <arrow/compute/initialize.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <limits>

#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace {
namespace {

namespace compute = arrow::compute;

using arrow::Type;
using Array = std::shared_ptr<arrow::Array>;

std::shared_ptr<arrow::Buffer> own_validity(arrow::Array const& array) {
  if (array.null_count() == 0) return nullptr;
  return unwrap(arrow::internal::CopyBitmap(arrow::default_memory_pool(), array.null_bitmap_data(),
                                            array.offset(), array.length()));
}

Array cast(Array const& array, TypePointer const& type) {
  compute::CastOptions options;
  // A matrix rounds.
  options.allow_float_truncate = arrow::is_floating(type->id());
  return unwrap(compute::Cast(*array, type, options));
}

Array decode(arrow::DictionaryArray const& array, TypePointer const& type) {
  return unwrap(compute::Take(*conform(array.dictionary(), type), *array.indices()));
}

Array to_dictionary(Array array, TypePointer const& type) {
  auto const& values = static_cast<arrow::DictionaryType const&>(*type).value_type();
  auto const* encoded = dynamic_cast<arrow::DictionaryArray const*>(array.get());
  if (arrow::is_floating(array->type_id()) && is_text(*values)) {
    if (array->null_count() < array->length()) throw DataError{"it has numbers, not text"};
    return unwrap(arrow::MakeArrayOfNull(type, array->length()));
  }
  // Nulls belong in the indices.
  if (encoded == nullptr || encoded->dictionary()->null_count() > 0) {
    array = unwrap(compute::DictionaryEncode(conform(array, values))).make_array();
    encoded = static_cast<arrow::DictionaryArray const*>(array.get());
  }
  return std::make_shared<arrow::DictionaryArray>(type, cast(encoded->indices(), arrow::int32()),
                                                  conform(encoded->dictionary(), values));
}

Array to_struct(arrow::StructArray const& array, TypePointer const& type) {
  arrow::ArrayVector children;
  for (auto const& field : type->fields()) {
    auto const child = array.type()->fields().size() == type->fields().size() &&
                               array.type()->field(std::ssize(children))->name() == field->name()
                           ? array.field(static_cast<int>(children.size()))
                           : array.GetFieldByName(field->name());
    children.push_back(child ? conform(child, field->type())
                             : unwrap(arrow::MakeArrayOfNull(field->type(), array.length())));
  }
  return std::make_shared<arrow::StructArray>(type, array.length(), children, own_validity(array));
}

/// Any kind of list with its elements as they are, and only those of its own rows.
std::shared_ptr<arrow::LargeListArray> to_large_list(Array array) {
  // Arrow's conversion of views overlooks the offset of their validity.
  if (arrow::is_list_view(array->type_id())) array = unwrap(arrow::Concatenate({array}));
  if (array->type_id() == Type::LIST_VIEW) {
    array = unwrap(arrow::ListArray::FromListView(static_cast<arrow::ListViewArray const&>(*array),
                                                  arrow::default_memory_pool()));
  } else if (array->type_id() == Type::LARGE_LIST_VIEW) {
    array = unwrap(arrow::LargeListArray::FromListView(
        static_cast<arrow::LargeListViewArray const&>(*array), arrow::default_memory_pool()));
  }
  array = cast(array, arrow::large_list(array->type()->field(0)));
  auto lists = std::static_pointer_cast<arrow::LargeListArray>(array);
  if (lists->offset() == 0 && lists->length() > 0 && lists->value_offset(0) == 0 &&
      lists->value_offset(lists->length()) == lists->values()->length()) {
    return lists;
  }
  return std::static_pointer_cast<arrow::LargeListArray>(unwrap(arrow::Concatenate({array})));
}

Array to_list(Array const& array, TypePointer const& type) {
  auto const lists = to_large_list(array);
  auto const data = lists->data()->Copy();
  data->type = type;
  data->child_data = {conform(lists->values(), type->field(0)->type())->data()};
  return arrow::MakeArray(data);
}

Array to_fixed_list(Array array, TypePointer const& type) {
  std::int64_t const size = static_cast<arrow::FixedSizeListType const&>(*type).list_size();
  if (array->type_id() != Type::FIXED_SIZE_LIST ||
      static_cast<arrow::FixedSizeListType const&>(*array->type()).list_size() != size) {
    auto const lists = to_large_list(array);
    for (std::int64_t row = 0; row < lists->length(); ++row) {
      if (lists->IsNull(row) || lists->value_length(row) == size) continue;
      throw RowError{row, text("the list has ", lists->value_length(row), " values, the first one ",
                               size, "; a matrix takes lists of one length")};
    }
    array = cast(lists, arrow::fixed_size_list(lists->type()->field(0), static_cast<int>(size)));
  }
  auto const& element = *type->field(0);
  auto values = conform(static_cast<arrow::FixedSizeListArray const&>(*array).values()->Slice(
                            array->offset() * size, array->length() * size),
                        element.type());
  if (!element.nullable() && values->null_count() > 0 && arrow::is_floating(values->type_id())) {
    auto const nan = unwrap(
        compute::Cast(arrow::Datum{std::numeric_limits<double>::quiet_NaN()}, element.type()));
    values = unwrap(compute::CallFunction("coalesce", {values, nan})).make_array();
  }
  return std::make_shared<arrow::FixedSizeListArray>(type, array->length(), values,
                                                     own_validity(*array));
}

std::shared_ptr<arrow::ArrayData> compact_text(arrow::LargeBinaryArray const& array) {
  auto const rows = array.length();
  std::shared_ptr<arrow::Buffer> const offsets = unwrap(arrow::AllocateBuffer((rows + 1) * 8));
  auto const first = array.value_offset(0);
  std::transform(array.raw_value_offsets(), array.raw_value_offsets() + rows + 1,
                 offsets->mutable_data_as<std::int64_t>(),
                 [first](std::int64_t offset) { return offset - first; });
  return arrow::ArrayData::Make(
      array.type(), rows,
      {own_validity(array), offsets,
       arrow::SliceBuffer(array.value_data(), first, array.total_values_length())},
      array.null_count());
}

}  // namespace

void start_arrow_compute() {
  static auto const status = compute::Initialize();
  check(status);
}

Array conform(Array array, TypePointer const& type) {
  start_arrow_compute();
  if (array->type_id() == Type::NA) return unwrap(arrow::MakeArrayOfNull(type, array->length()));
  if (array->type_id() == Type::RUN_END_ENCODED) {
    array = unwrap(compute::RunEndDecode(array)).make_array();
  }
  if (type->id() == Type::DICTIONARY) return to_dictionary(array, type);
  if (type->id() != Type::FIXED_SIZE_LIST && array->type()->Equals(type)) return array;
  if (array->type_id() == Type::EXTENSION) {
    return conform(static_cast<arrow::ExtensionArray const&>(*array).storage(), type);
  }
  if (array->type_id() == Type::DICTIONARY) {
    return decode(static_cast<arrow::DictionaryArray const&>(*array), type);
  }
  switch (type->id()) {
    case Type::STRUCT:
      return to_struct(static_cast<arrow::StructArray const&>(*array), type);
    case Type::LARGE_LIST:
      return to_list(array, type);
    case Type::FIXED_SIZE_LIST:
      return to_fixed_list(array, type);
    case Type::FLOAT:
      // A decimal rounds to a double first, as on every other route.
      return cast(arrow::is_decimal(array->type_id()) ? cast(array, arrow::float64()) : array,
                  type);
    default:
      return cast(array, type);
  }
}

arrow::ArrayVector conform_all(arrow::ArrayVector arrays, TypePointer const& type) {
  std::int64_t before = 0;
  try {
    for (auto& array : arrays) {
      array = conform(array, type);
      before += array->length();
    }
  } catch (RowError& error) {
    error.row += before;
    throw;
  }
  return arrays;
}

std::shared_ptr<arrow::ArrayData> compact(arrow::ArrayVector const& arrays) {
  auto const& first = *arrays.front();
  if (arrays.size() == 1 && first.length() > 0 && arrow::is_large_binary_like(first.type_id())) {
    auto const& text = static_cast<arrow::LargeBinaryArray const&>(first);
    if (text.value_data()) return compact_text(text);
  }
  return unwrap(arrow::Concatenate(arrays))->data();
}

}  // namespace headrace
