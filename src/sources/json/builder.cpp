#include "sources/json/builder.hpp"

#include <arrow/array/data.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>
#include <string>

#include "core/status.hpp"
#include "sources/json/observer.hpp"
#include "table/types.hpp"

namespace headrace::json {
namespace {

using arrow::Type;

bool has_offsets(Type::type id) { return id == Type::LARGE_STRING || id == Type::LARGE_LIST; }

template <class Integer>
Integer to_integer(std::string_view token) {
  Integer value = 0;
  std::from_chars(token.begin(), token.end(), value);
  return value;
}

double to_double(std::string_view token) {
  double value = 0;
  if (std::from_chars(token.begin(), token.end(), value).ec == std::errc{}) return value;
  // It rounds to zero or infinity.
  static auto* const plain = newlocale(LC_NUMERIC_MASK, "C", nullptr);
  return strtod_l(std::string{token}.c_str(), nullptr, plain);
}

void reserve(arrow::BufferBuilder& buffer, std::int64_t bytes) {
  if (buffer.length() + bytes > buffer.capacity()) check(buffer.Reserve(bytes));
}

std::shared_ptr<arrow::Buffer> to_bits(arrow::BufferBuilder const& bytes) {
  return unwrap(
      arrow::internal::BytesToBits({bytes.data(), static_cast<std::size_t>(bytes.length())}));
}

}  // namespace

Builder::Builder(arrow::Field const& field)
    : type_{field.type()}, id_{type_->id()}, is_json_{is_json_text(field)} {
  width_ = has_offsets(id_) ? 8 : std::max(type_->byte_width(), id_ == Type::BOOL ? 1 : 0);
  for (auto const& child : type_->fields()) {
    keys_.add(child->name());
    children_.emplace_back(*child);
  }
}

void Builder::append_record(Parser& parser, bool bare) {
  if (!bare) {
    append_members(parser);
  } else if (auto const column = keys_.find(bare_column); column >= 0) {
    children_[column].fill_to(length_);
    children_[column].append(parser);
  } else {
    parser.skip_value();
  }
  close();
}

void Builder::expect_times(std::int64_t times) {
  if (times > 1 && text_.length() > 0)
    check(text_.Resize(std::max(text_.capacity(), text_.length() * times / 8 * 9)));
  for (auto& child : children_) child.expect_times(times);
}

void Builder::append(Parser& parser) {
  auto const first = parser.peek();
  if (first == 'n' || (first == 'N' && id_ != Type::DOUBLE && !is_json_)) {
    parser.take_token();
    return fill_to(length_ + 1);
  }
  if (is_json_) {
    append_json(parser);
  } else if (id_ == Type::LARGE_STRING) {
    append_string(parser);
  } else if (id_ == Type::STRUCT) {
    append_members(parser);
  } else if (id_ == Type::LARGE_LIST) {
    parser.for_elements([&] { children_.front().append(parser); });
  } else {
    append_scalar(parser.take_token());
  }
  close();
}

void Builder::append_members(Parser& parser) {
  parser.for_members(keys_, [&](int number, std::string_view /*key*/) {
    if (number < 0) return parser.skip_value();
    auto& child = children_[number];
    if (child.length_ > length_) child.cut_to(length_);
    if (child.length_ < length_) child.fill_to(length_);
    child.append(parser);
  });
}

void Builder::append_string(Parser& parser) {
  if (parser.peek() != '"') parser.expect("a string");
  auto const token = parser.take_token();
  auto const expected = text_.length() == 0 ? last_text_bytes_ + last_text_bytes_ / 8 : 0;
  reserve(text_, std::max(expected, std::ssize(token) + Window::padding));
  auto* const begin = text_.mutable_data() + text_.length();
  text_.UnsafeAdvance(parser.unescape(token, begin) - begin);
}

void Builder::append_json(Parser& parser) {
  auto const* const begin = parser.position();
  Observer{parser, true}.observe(nullptr, 0);
  check(text_.Append(parser.up_to_here(begin)));
}

void Builder::append_scalar(std::string_view token) {
  switch (id_) {
    case Type::BOOL:
      return push(rows_, token == "true");
    case Type::INT64:
      return push(rows_, to_integer<std::int64_t>(token));
    case Type::UINT64:
      return push(rows_, to_integer<std::uint64_t>(token));
    case Type::DOUBLE:
      return push(rows_, to_double(token));
    case Type::DECIMAL128:
      return push(rows_, arrow::Decimal128::FromString(token).ValueOr(0).ToBytes());
    default:
      return;
  }
}

template <class T>
void Builder::push(arrow::BufferBuilder& buffer, T value) {
  reserve(buffer, sizeof value);
  buffer.UnsafeAppend(&value, sizeof value);
}

std::int64_t Builder::content_size() const {
  return id_ == Type::LARGE_LIST ? children_.front().length_ : text_.length();
}

void Builder::close() {
  if (has_offsets(id_)) push(rows_, content_size());
  push(valid_, true);
  ++length_;
}

void Builder::fill_to(std::int64_t length) {
  auto const count = length - length_;
  if (count == 0) return;
  check(valid_.Append(count, 0));
  if (has_offsets(id_)) {
    for (std::int64_t i = 0; i < count; ++i) push(rows_, content_size());
  } else if (width_ > 0) {
    check(rows_.Append(count * width_, 0));
  }
  length_ = length;
}

void Builder::cut_to(std::int64_t length) {
  if (length >= length_) return;
  length_ = length;
  valid_.Rewind(length);
  rows_.Rewind(length * width_);
  auto inner = length;
  if (has_offsets(id_) && length > 0) inner = rows_.data_as<std::int64_t>()[length - 1];
  if (id_ == Type::LARGE_STRING) text_.Rewind(inner);
  for (auto& child : children_) child.cut_to(inner);
}

std::shared_ptr<arrow::ArrayData> Builder::finish() {
  auto const nulls =
      id_ == Type::NA ? length_ : std::count(valid_.data(), valid_.data() + length_, 0);
  arrow::BufferVector buffers{nulls > 0 && id_ != Type::NA ? to_bits(valid_) : nullptr};
  if (id_ == Type::BOOL) {
    buffers.push_back(to_bits(rows_));
  } else if (width_ > 0) {
    // Arrow's offsets start with a 0.
    auto const lead = has_offsets(id_) ? width_ : 0;
    auto* const to =
        buffers.emplace_back(unwrap(arrow::AllocateBuffer(lead + rows_.length())))->mutable_data();
    std::copy_n(rows_.data(), rows_.length(), std::fill_n(to, lead, 0));
  }
  if (id_ == Type::LARGE_STRING) {
    last_text_bytes_ = text_.length();
    buffers.push_back(unwrap(text_.Finish(false)));
  }
  auto array = arrow::ArrayData::Make(type_, length_, std::move(buffers), nulls);
  for (auto& child : children_) {
    if (id_ == Type::STRUCT) child.fill_to(length_);
    array->child_data.push_back(child.finish());
  }
  length_ = 0;
  valid_.Rewind(0);
  rows_.Rewind(0);
  return array;
}

}  // namespace headrace::json
