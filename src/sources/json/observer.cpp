#include "sources/json/observer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/text.hpp"

namespace headrace::json {
namespace {

unsigned kind_of_integer(std::string_view digits, bool negative) {
  auto kinds = kind::integer | (negative && digits != "0" ? kind::negative : 0);
  if (digits.size() < 16) return kinds;
  std::array<std::pair<std::string_view, unsigned>, 4> const limits{
      {{"9007199254740992", kind::beyond_double},
       {negative ? "9223372036854775808" : "9223372036854775807", kind::beyond_int64},
       {"18446744073709551615", kind::beyond_uint64},
       {"99999999999999999999999999999999999999", kind::beyond_decimal}}};
  for (auto const& [most, beyond] : limits) {
    if (std::pair{digits.size(), digits} > std::pair{most.size(), most}) kinds |= beyond;
  }
  return kinds;
}

/// 0 if it is not a number. The byte after the token is read, and is no digit.
unsigned kind_of_number(std::string_view token) {
  if (token.empty()) return 0;
  auto const* at = token.begin();
  auto const skip_digits = [&] {
    auto const* const first = at;
    while (*at >= '0' && *at <= '9') ++at;
    return at > first;
  };
  bool const negative = *at == '-';
  auto const* const digits = at += static_cast<int>(negative);
  if (!skip_digits() || (*digits == '0' && at > digits + 1)) return 0;
  if (at == token.end()) return kind_of_integer({digits, at}, negative);
  if (*at == '.') {
    ++at;
    if (!skip_digits()) return 0;
  }
  if (*at == 'e' || *at == 'E') {
    at += at[1] == '+' || at[1] == '-' ? 2 : 1;
    if (!skip_digits()) return 0;
  }
  return at == token.end() ? kind::fraction : 0;
}

}  // namespace

void Observer::observe_record(bool bare, Shape* columns) {
  if (bare) {
    observe(columns != nullptr ? columns->member(bare_column, most_columns) : nullptr, 1);
    return;
  }
  if (parser_->peek() == '{') {
    observe_members(columns, 0, most_columns);
    return;
  }
  auto const* const record = parser_->position();
  observe(nullptr, 1);
  parser_->fail(record, "the record is not an object, as others in the file are");
}

std::int64_t Observer::observe(Shape* shape, int depth) {
  std::int64_t bytes = 8;
  unsigned kinds = 0;
  if (auto const first = parser_->peek(); first == '"') {
    auto const token = parser_->take_token();
    if (checks_escapes_) parser_->unescape(token);
    kinds = kind::string;
    bytes += std::ssize(token);
  } else if (first == '{' || first == '[') {
    if (depth >= most_depth) {
      parser_->fail(parser_->position(), text("the record is nested over ", most_depth, " deep"));
    }
    bool const is_deep = depth > most_column_depth;
    kinds = (first == '{' ? kind::object : kind::array) | (is_deep ? kind::unwieldy : 0);
    auto* const outer =
        is_deep || shape == nullptr || (shape->kinds & kind::unwieldy) != 0 ? nullptr : shape;
    bytes +=
        first == '{' ? observe_members(outer, depth, most_keys) : observe_elements(outer, depth);
  } else {
    auto const token = parser_->take_token();
    if (kinds = kind_of_number(token); kinds == 0) kinds = kind_of_word(token);
  }
  if (shape == nullptr) return bytes;
  shape->kinds |= kinds;
  shape->bytes += bytes;
  ++shape->count;
  return 0;
}

std::int64_t Observer::observe_members(Shape* shape, int depth, int most) {
  static Keys const none;
  std::int64_t bytes = 0;
  parser_->for_members(shape != nullptr ? shape->keys : none, [&](int number, auto key) {
    auto* member = number >= 0 ? &shape->members[number] : nullptr;
    if (number < 0 && shape != nullptr) member = shape->member(key, most);
    bytes += observe(member, depth + 1);
  });
  return bytes;
}

std::int64_t Observer::observe_elements(Shape* shape, int depth) {
  if (shape != nullptr && !shape->element) shape->element = std::make_unique<Shape>();
  auto* const element = shape != nullptr ? shape->element.get() : nullptr;
  std::int64_t bytes = 0;
  parser_->for_elements([&] { bytes += observe(element, depth + 1); });
  return bytes;
}

unsigned Observer::kind_of_word(std::string_view token) const {
  if (token == "null") return 0;
  if (token == "true" || token == "false") return kind::boolean;
  // Python writes these.
  if (token == "NaN") return kind::nan;
  if (token == "Infinity" || token == "-Infinity") return kind::fraction;
  if (token.empty() || std::string_view{",:]}"}.find(token.front()) != std::string_view::npos) {
    parser_->fail(token.begin(), "a value is missing here");
  }
  if (token.starts_with('/')) parser_->fail(token.begin(), "JSON has no comments");
  auto const is_odd = [](char letter) { return letter < ' ' || letter > '~'; };
  bool const is_shown = token.size() <= 40 && std::ranges::none_of(token, is_odd);
  parser_->fail(token.begin(),
                text(is_shown ? token : "this",
                     " is not a number, a string in double quotes, true, false or null"));
}

}  // namespace headrace::json
