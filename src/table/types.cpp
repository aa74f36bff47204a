#include "table/types.hpp"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <algorithm>
#include <array>

namespace headrace {
namespace {

using arrow::Type;

template <class T>
T const& as(arrow::DataType const& type) {
  return static_cast<T const&>(type);
}

std::shared_ptr<arrow::Field> widen_field(std::shared_ptr<arrow::Field> const& field) {
  return field->WithType(widen_offsets(field->type()));
}

bool is_number(arrow::DataType const& type) {
  return arrow::is_integer(type.id()) || arrow::is_floating(type.id());
}

/// The bits of an integer's magnitude or of a float's significand.
int exact_bits(arrow::DataType const& type) {
  switch (type.id()) {
    case Type::HALF_FLOAT:
      return 11;
    case Type::FLOAT:
      return 24;
    case Type::DOUBLE:
      return 53;
    default:
      return type.bit_width() - (arrow::is_signed_integer(type.id()) ? 1 : 0);
  }
}

bool holds(arrow::DataType const& wide, arrow::DataType const& narrow) {
  if (arrow::is_floating(narrow.id()) && !arrow::is_floating(wide.id())) return false;
  if (arrow::is_signed_integer(narrow.id()) && arrow::is_unsigned_integer(wide.id())) return false;
  return exact_bits(wide) >= exact_bits(narrow);
}

TypePointer merge_numbers(arrow::DataType const& a, arrow::DataType const& b) {
  for (auto const& candidate :
       {arrow::uint16(), arrow::int16(), arrow::uint32(), arrow::int32(), arrow::uint64(),
        arrow::int64(), arrow::float32(), arrow::float64()}) {
    if (holds(*candidate, a) && holds(*candidate, b)) return candidate;
  }
  return nullptr;
}

TypePointer merge_timestamps(arrow::TimestampType const& a, arrow::TimestampType const& b) {
  if (a.timezone().empty() != b.timezone().empty()) return nullptr;
  return arrow::timestamp(std::max(a.unit(), b.unit()),
                          a.timezone() == b.timezone() ? a.timezone() : "UTC");
}

}  // namespace

bool is_flat(arrow::DataType const& type) {
  return is_number(type) || type.id() == Type::BOOL || type.id() == Type::DATE32 ||
         ticks_per_second(type) > 0;
}

bool is_matrix_type(arrow::DataType const& type) {
  return is_flat(type) || arrow::is_decimal(type.id()) || type.id() == Type::NA;
}

std::int64_t ticks_per_second(arrow::DataType const& type) {
  constexpr std::array<std::int64_t, 4> by_unit{1, 1'000, 1'000'000, 1'000'000'000};
  switch (type.id()) {
    case Type::TIMESTAMP:
      return by_unit[as<arrow::TimestampType>(type).unit()];
    case Type::DURATION:
      return by_unit[as<arrow::DurationType>(type).unit()];
    case Type::TIME32:
    case Type::TIME64:
      return by_unit[as<arrow::TimeType>(type).unit()];
    case Type::DATE64:
      return by_unit[arrow::TimeUnit::MILLI];
    default:
      return 0;
  }
}

TypePointer widen_offsets(TypePointer const& type) {
  switch (type->id()) {
    case Type::STRING:
    case Type::STRING_VIEW:
      return arrow::large_utf8();
    case Type::BINARY:
    case Type::BINARY_VIEW:
      return arrow::large_binary();
    case Type::LIST:
    case Type::LARGE_LIST:
      return arrow::large_list(widen_field(type->field(0)));
    case Type::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(widen_field(type->field(0)),
                                    as<arrow::FixedSizeListType>(*type).list_size());
    case Type::MAP:
      return std::make_shared<arrow::MapType>(widen_field(type->field(0)),
                                              as<arrow::MapType>(*type).keys_sorted());
    case Type::STRUCT: {
      auto fields = type->fields();
      std::ranges::transform(fields, fields.begin(), widen_field);
      return arrow::struct_(fields);
    }
    case Type::DICTIONARY: {
      // Row groups' dictionaries together can outgrow the index type of each.
      auto const& dictionary = as<arrow::DictionaryType>(*type);
      return arrow::dictionary(arrow::int32(), widen_offsets(dictionary.value_type()),
                               dictionary.ordered());
    }
    default:
      return type;
  }
}

TypePointer merge_types(TypePointer const& a, TypePointer const& b) {
  if (a->Equals(b) || b->id() == Type::NA) return a;
  if (a->id() == Type::NA) return b;
  if (is_number(*a) && is_number(*b)) return merge_numbers(*a, *b);
  if (a->id() == Type::TIMESTAMP && b->id() == Type::TIMESTAMP) {
    return merge_timestamps(as<arrow::TimestampType>(*a), as<arrow::TimestampType>(*b));
  }
  if ((a->id() == Type::DURATION && b->id() == Type::DURATION) ||
      (arrow::is_time(a->id()) && arrow::is_time(b->id()))) {
    return ticks_per_second(*a) > ticks_per_second(*b) ? a : b;
  }
  return nullptr;
}

TypePointer merge_for_matrix(TypePointer const& a, TypePointer const& b) {
  auto const counts = [](arrow::DataType const& type) {
    return is_number(type) || arrow::is_decimal(type.id()) || type.id() == Type::BOOL;
  };
  return counts(*a) && counts(*b) ? arrow::float64() : merge_types(a, b);
}

}  // namespace headrace
