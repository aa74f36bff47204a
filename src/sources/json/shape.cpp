#include "sources/json/shape.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "table/types.hpp"

namespace headrace::json {
namespace {

/// Maps inside maps may each be narrow enough, and still make a column for nearly every value.
constexpr std::int64_t most_leaves = 4096;

/// Far more, so that it is text in the end anyway, and the survey's memory is bounded.
constexpr std::int64_t most_paths = 16 * most_leaves;

std::int64_t all_bytes(Shape const& shape) {
  auto all = shape.bytes + (shape.element ? all_bytes(*shape.element) : 0);
  for (auto const& each : shape.members) all += all_bytes(each);
  return all;
}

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
  auto const kinds_before = std::exchange(kinds, kinds | later.kinds);
  auto const paths_before = paths;
  count += later.count;
  bytes += later.bytes;
  bool changed = false;
  auto const merge_inner = [&](Shape* own, Shape const& other, bool is_new) {
    if (own == nullptr) {
      bytes += all_bytes(other);
      return;
    }
    paths -= own->paths;
    changed |= own->merge(other);
    paths += own->paths + static_cast<int>(is_new);
  };
  bool const is_dead = (kinds_before & kind::unwieldy) != 0;
  if (later.element) {
    bool const is_new = !element && !is_dead;
    if (is_new) element = std::make_unique<Shape>();
    merge_inner(element.get(), *later.element, is_new);
  }
  for (int i = 0; i < later.keys.size(); ++i) {
    auto const known = keys.size();
    auto* const own = member(later.keys[i], most);
    merge_inner(own, later.members[i], keys.size() > known);
  }
  // The columns themselves have a limit of their own.
  if (most == most_keys && (paths > most_paths || (kinds & kind::unwieldy) != 0)) {
    Shape dead;
    dead.kinds = kinds | kind::unwieldy;
    dead.count = count;
    dead.bytes = all_bytes(*this);
    *this = std::move(dead);
  }
  return changed || kinds != kinds_before || paths != paths_before;
}

Shape Shape::dead_ends() const {
  auto const leads_on = [](Shape const& way) {
    return way.kinds != 0 || way.element || way.keys.size() > 0;
  };
  Shape ways;
  ways.kinds = kinds & kind::unwieldy;
  if (auto inner = element ? element->dead_ends() : Shape{}; leads_on(inner)) {
    ways.element = std::make_unique<Shape>(std::move(inner));
  }
  for (int i = 0; i < keys.size(); ++i) {
    auto inner = members[i].dead_ends();
    if (leads_on(inner)) *ways.member(keys[i], most_columns) = std::move(inner);
  }
  return ways;
}

std::int64_t Shape::decoded_bytes(arrow::Field const& field, std::int64_t slots) const {
  auto const& type = *field.type();
  if (is_text(type)) return 8 * slots + all_bytes(*this);
  if (type.id() == arrow::Type::LARGE_LIST) {
    return 8 * slots + element->decoded_bytes(*type.field(0), element->count);
  }
  auto all = slots * std::max(type.byte_width(), 1);
  for (int i = 0; i < type.num_fields(); ++i)
    all += members[i].decoded_bytes(*type.field(i), slots);
  return all;
}

std::shared_ptr<arrow::Field> Shape::field(std::string const& name, bool nested_as_text) const {
  bool const as_text = nested_as_text && (kinds & (kind::array | kind::object)) != 0;
  if (auto const type = as_text ? nullptr : exact_type(*this)) return arrow::field(name, type);
  return json_text_field(name);
}

}  // namespace headrace::json
