#include "sources/json/shape.hpp"

#include <arrow/type.h>

#include "table/types.hpp"

namespace headrace::json {
namespace {

/// Maps inside maps may each be narrow enough, and still make a column for nearly every value.
constexpr std::int64_t most_leaves = 4096;

std::int64_t count_leaves(arrow::DataType const& type) {
  std::int64_t leaves = type.num_fields() == 0 ? 1 : 0;
  for (auto const& field : type.fields()) leaves += count_leaves(*field->type());
  return leaves;
}

TypePointer number_type(unsigned kinds) {
  auto const has = [kinds](unsigned some) { return (kinds & some) != 0; };
  if (has(kind::fraction | kind::nan) && !has(kind::beyond_double)) return arrow::float64();
  if (has(kind::fraction | kind::beyond_decimal)) return nullptr;
  if (!has(kind::beyond_int64)) return arrow::int64();
  if (!has(kind::negative | kind::beyond_uint64)) return arrow::uint64();
  return arrow::decimal128(arrow::Decimal128Type::kMaxPrecision, 0);
}

TypePointer struct_type(Shape const& shape) {
  arrow::FieldVector fields;
  for (int i = 0; i < shape.keys.size(); ++i) {
    // Arrow's C interface would cut the name short.
    if (shape.keys[i].find('\0') != std::string::npos) return nullptr;
    fields.push_back(shape.members[i].field(shape.keys[i]));
  }
  auto const type = arrow::struct_(fields);
  // Parquet has no struct without fields.
  return fields.empty() || count_leaves(*type) > most_leaves ? nullptr : type;
}

TypePointer exact_type(Shape const& shape) {
  if (shape.kinds == 0) return arrow::null();
  switch (shape.kinds & ~kind::nan) {
    case kind::boolean:
      return arrow::boolean();
    case kind::string:
      return arrow::large_utf8();
    case kind::array:
      return arrow::large_list(shape.element->field("item"));
    case kind::object:
      return struct_type(shape);
    default:
      constexpr auto others =
          kind::boolean | kind::string | kind::array | kind::object | kind::unwieldy;
      return (shape.kinds & others) == 0 ? number_type(shape.kinds) : nullptr;
  }
}

}  // namespace

Shape* Shape::member(std::string_view key, int most) {
  if (auto const number = keys.find(key); number >= 0) return &members[number];
  if (keys.size() == most) kinds |= kind::unwieldy;
  if ((kinds & kind::unwieldy) != 0) return nullptr;
  keys.add(key);
  return &members.emplace_back();
}

bool Shape::merge(Shape const& later, int most) {
  auto const kinds_before = kinds;
  auto const keys_before = keys.size();
  kinds |= later.kinds;
  bytes += later.bytes;
  bool changed = false;
  if (later.element) {
    if (!element) element = std::make_unique<Shape>();
    changed = element->merge(*later.element);
  }
  for (int i = 0; i < later.keys.size(); ++i) {
    if (auto* const own = member(later.keys[i], most)) changed |= own->merge(later.members[i]);
  }
  return changed || kinds != kinds_before || keys.size() != keys_before;
}

std::int64_t Shape::all_bytes() const {
  auto all = bytes + (element ? element->all_bytes() : 0);
  for (auto const& each : members) all += each.all_bytes();
  return all;
}

std::shared_ptr<arrow::Field> Shape::field(std::string const& name, bool nested_as_text) const {
  bool const as_text = nested_as_text && (kinds & (kind::array | kind::object)) != 0;
  if (auto const type = as_text ? nullptr : exact_type(*this)) return arrow::field(name, type);
  return json_text_field(name);
}

}  // namespace headrace::json
