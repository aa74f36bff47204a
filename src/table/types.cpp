#include "table/types.hpp"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <utility>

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

/// Digits before and after the point.
std::pair<int, int> digits_of(arrow::DataType const& type) {
  if (arrow::is_integer(type.id())) return {exact_bits(type) * 3 / 10 + 1, 0};
  auto const& decimal = as<arrow::DecimalType>(type);
  return {decimal.precision() - decimal.scale(), decimal.scale()};
}

TypePointer merge_decimals(arrow::DataType const& a, arrow::DataType const& b) {
  auto const scale = std::max(digits_of(a).second, digits_of(b).second);
  auto const precision = std::max(digits_of(a).first, digits_of(b).first) + scale;
  if (precision > arrow::Decimal256Type::kMaxPrecision) return nullptr;
  return precision > arrow::Decimal128Type::kMaxPrecision ? arrow::decimal256(precision, scale)
                                                          : arrow::decimal128(precision, scale);
}

TypePointer merge_times(TypePointer const& a, TypePointer const& b) {
  if (a->id() == Type::TIMESTAMP && b->id() == Type::TIMESTAMP) {
    return merge_timestamps(as<arrow::TimestampType>(*a), as<arrow::TimestampType>(*b));
  }
  auto const holds_days = [](arrow::DataType const& type) {
    return type.id() == Type::DATE64 ||
           (type.id() == Type::TIMESTAMP && as<arrow::TimestampType>(type).timezone().empty());
  };
  if (a->id() == Type::DATE32 && holds_days(*b)) return b;
  if (b->id() == Type::DATE32 && holds_days(*a)) return a;
  if ((a->id() == Type::DURATION && b->id() == Type::DURATION) ||
      (arrow::is_time(a->id()) && arrow::is_time(b->id()))) {
    return ticks_per_second(*a) > ticks_per_second(*b) ? a : b;
  }
  return nullptr;
}

using Merge = TypePointer(TypePointer const&, TypePointer const&);

std::shared_ptr<arrow::Field> merge_fields(arrow::Field const& a, arrow::Field const& b,
                                           Merge* merge = merge_types) {
  auto const type = merge(a.type(), b.type());
  return type ? a.WithType(type)->WithNullable(a.nullable() || b.nullable()) : nullptr;
}

TypePointer merge_structs(arrow::StructType const& a, arrow::StructType const& b) {
  arrow::FieldVector fields;
  for (auto const& field : a.fields()) {
    auto const other = b.GetFieldByName(field->name());
    fields.push_back(other ? merge_fields(*field, *other) : field->WithNullable(true));
    if (!fields.back()) return nullptr;
  }
  for (auto const& field : b.fields()) {
    if (!a.GetFieldByName(field->name())) fields.push_back(field->WithNullable(true));
  }
  return arrow::struct_(fields);
}

bool is_list(arrow::DataType const& type) {
  return type.id() == Type::LARGE_LIST || type.id() == Type::FIXED_SIZE_LIST;
}

TypePointer merge_lists(arrow::DataType const& a, arrow::DataType const& b, Merge* merge) {
  auto const element = merge_fields(*a.field(0), *b.field(0), merge);
  if (!element) return nullptr;
  auto const size_of = [](arrow::DataType const& type) {
    return type.id() == Type::LARGE_LIST ? -1 : as<arrow::FixedSizeListType>(type).list_size();
  };
  return size_of(a) >= 0 && size_of(a) == size_of(b) ? arrow::fixed_size_list(element, size_of(a))
                                                     : arrow::large_list(element);
}

TypePointer merge_nested(arrow::DataType const& a, arrow::DataType const& b) {
  if (is_list(a) && is_list(b)) return merge_lists(a, b, merge_types);
  if (a.id() != b.id()) return nullptr;
  if (a.id() == Type::STRUCT) {
    return merge_structs(as<arrow::StructType>(a), as<arrow::StructType>(b));
  }
  if (a.id() != Type::MAP) return nullptr;
  auto const& first = as<arrow::MapType>(a);
  auto const& second = as<arrow::MapType>(b);
  auto const key = merge_fields(*first.key_field(), *second.key_field());
  auto const item = merge_fields(*first.item_field(), *second.item_field());
  return key && item ? std::make_shared<arrow::MapType>(key, item) : nullptr;
}

}  // namespace

bool is_flat(arrow::DataType const& type) {
  return is_number(type) || type.id() == Type::BOOL || type.id() == Type::DATE32 ||
         ticks_per_second(type) > 0;
}

bool is_matrix_type(arrow::DataType const& type) {
  if (type.id() == Type::DICTIONARY) {
    return is_matrix_type(*as<arrow::DictionaryType>(type).value_type());
  }
  return is_flat(type) || arrow::is_decimal(type.id()) || type.id() == Type::NA;
}

bool is_text(arrow::DataType const& type) {
  return arrow::is_base_binary_like(type.id()) || arrow::is_binary_view_like(type.id());
}

std::shared_ptr<arrow::Field> json_text_field(std::string const& name) {
  return arrow::field(name, arrow::large_utf8(), arrow::key_value_metadata({"encoding"}, {"json"}));
}

bool is_json_text(arrow::Field const& field) {
  return field.HasMetadata() && field.metadata()->Get("encoding").ValueOr("") == "json";
}

bool mix_json_and_text(arrow::Field const& a, arrow::Field const& b) {
  if (is_text(*a.type()) && is_text(*b.type())) return is_json_text(a) != is_json_text(b);
  auto const& others = b.type()->fields();
  return std::ranges::any_of(a.type()->fields(), [&](auto const& own) {
    auto const other = b.type()->id() == Type::STRUCT
                           ? as<arrow::StructType>(*b.type()).GetFieldByName(own->name())
                           : nullptr;
    if (other) return mix_json_and_text(*own, *other);
    return b.type()->id() != Type::STRUCT && !others.empty() && mix_json_and_text(*own, *others[0]);
  });
}

TypePointer plain_type(TypePointer const& type) {
  if (type->id() == Type::DICTIONARY) return as<arrow::DictionaryType>(*type).value_type();
  return type->id() == Type::EXTENSION ? as<arrow::ExtensionType>(*type).storage_type() : type;
}

bool stays_on_host(arrow::DataType const& type) {
  if (type.id() == Type::DICTIONARY) {
    auto const& values = *as<arrow::DictionaryType>(type).value_type();
    return !is_text(values) && !arrow::is_integer(values.id());
  }
  return type.id() == Type::MAP || type.id() == Type::EXTENSION || arrow::is_union(type.id()) ||
         std::ranges::any_of(type.fields(), [](auto const& field) {
           return field->type()->id() == Type::DICTIONARY || stays_on_host(*field->type());
         });
}

std::int64_t row_bytes(arrow::DataType const& type) {
  constexpr std::int64_t usual_text = 32;
  constexpr std::int64_t usual_list = 16;
  if (is_text(type)) return usual_text;
  std::int64_t bytes = std::max(type.byte_width(), 0);
  for (auto const& field : type.fields()) bytes += row_bytes(*field->type());
  if (type.id() == Type::FIXED_SIZE_LIST) bytes *= as<arrow::FixedSizeListType>(type).list_size();
  // Lists inside lists are mostly short, and the guesses must not multiply without end.
  if (arrow::is_var_length_list_like(type.id()) && bytes < (1 << 16)) bytes *= usual_list;
  return std::max<std::int64_t>(bytes, 1);
}

std::int64_t row_bytes(arrow::Schema const& schema) {
  std::int64_t bytes = 0;
  for (auto const& field : schema.fields()) bytes += row_bytes(*field->type());
  return std::max<std::int64_t>(bytes, 1);
}

TimeScale time_scale(arrow::DataType const& stored, arrow::DataType const& wanted) {
  bool const to_seconds = arrow::is_floating(wanted.id());
  if (stored.id() == Type::DATE32) {
    if (wanted.id() == Type::DATE32) return {};
    return {.multiplier = seconds_a_day * (to_seconds ? 1 : ticks_per_second(wanted))};
  }
  auto const ticks = ticks_per_second(stored);
  if (ticks == 0) return {};
  if (to_seconds) return {.divisor = ticks};
  return {.multiplier = ticks_per_second(wanted) / ticks};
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
    case Type::RUN_END_ENCODED:
      return widen_offsets(as<arrow::RunEndEncodedType>(*type).value_type());
    case Type::LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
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
  if (a->id() == Type::DICTIONARY || b->id() == Type::DICTIONARY) {
    auto const values = merge_types(plain_type(a), plain_type(b));
    return values && a->id() == b->id() ? arrow::dictionary(arrow::int32(), values) : values;
  }
  if (is_text(*a) && is_text(*b)) return arrow::large_binary();
  auto const is_exact = [](Type::type id) {
    return arrow::is_decimal(id) || arrow::is_integer(id);
  };
  if (is_exact(a->id()) && is_exact(b->id())) return merge_decimals(*a, *b);
  return arrow::is_nested(a->id()) ? merge_nested(*a, *b) : merge_times(a, b);
}

TypePointer merge_for_matrix(TypePointer const& a, TypePointer const& b) {
  auto const counts = [](arrow::DataType const& type) {
    return is_number(type) || arrow::is_decimal(type.id()) || type.id() == Type::BOOL;
  };
  if (a->Equals(b)) return a;
  if (is_list(*a) && is_list(*b)) return merge_lists(*a, *b, merge_for_matrix);
  return counts(*a) && counts(*b) ? arrow::float64() : merge_types(a, b);
}

}  // namespace headrace
