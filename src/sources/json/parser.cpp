#include "sources/json/parser.hpp"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace::json {
namespace {

/// The code of a `\uXXXX` at the start, or -1.
int code_unit(std::string_view letters) {
  if (letters.size() < 6 || !letters.starts_with("\\u")) return -1;
  std::uint16_t code = 0;
  auto const* const end = letters.data() + 6;
  return std::from_chars(letters.data() + 2, end, code, 16).ptr == end ? code : -1;
}

/// Text that was cut in the middle of an emoji has half a surrogate pair, which UTF-8 cannot hold.
void replace_lone_surrogates(std::span<char> token) {
  constexpr std::string_view replacement = "\\ufffd";
  std::string_view const all{token.data(), token.size()};
  auto const half_at = [&](std::size_t at) { return code_unit(all.substr(at)) & 0xFC00; };
  for (auto at = all.find('\\'); at != std::string_view::npos; at = all.find('\\', at + 2)) {
    if (half_at(at) == 0xD800 && half_at(at + 6) == 0xDC00) {
      at += 6;
    } else if (half_at(at) == 0xD800 || half_at(at) == 0xDC00) {
      std::ranges::copy(replacement, token.data() + at);
    }
  }
}

std::size_t first_bad_escape(std::string_view token) {
  auto at = token.find('\\');
  while (at != std::string_view::npos &&
         (std::string_view{"\"\\/bfnrt"}.find(token[at + 1]) != std::string_view::npos ||
          code_unit(token.substr(at)) >= 0)) {
    at = token.find('\\', at + 2);
  }
  return std::min(at, token.size());
}

std::size_t first_byte_not_utf8(std::string_view bytes) {
  auto const is_ascii = [](char letter) { return (letter & 0x80) == 0; };
  auto const* run = bytes.begin();
  for (auto const* end = run; run != bytes.end();
       run = std::find_if_not(end, bytes.end(), is_ascii)) {
    end = std::find_if(run, bytes.end(), is_ascii);
    if (!simdjson::validate_utf8(run, end - run)) break;
  }
  return run - bytes.begin();
}

/// The first control character in a string, or else the quote that opens the last.
std::size_t first_fault_in_strings(std::string_view bytes) {
  std::size_t quote = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (in_string && static_cast<std::uint8_t>(bytes[at]) < ' ') return at;
    if (bytes[at] == '\\') {
      ++at;
    } else if (bytes[at] == '"') {
      in_string = !in_string;
      quote = at;
    }
  }
  return quote;
}

}  // namespace

struct Parser::Simdjson {
  simdjson::dom::parser for_tokens;
  simdjson::ondemand::parser for_strings;
};

Parser::Parser() : simdjson_{std::make_unique<Simdjson>()} {}

Parser::~Parser() = default;

void Parser::index(std::int64_t begin, std::int64_t end) {
  auto const bytes = window.between(begin, end);
  auto& [tokens, strings] = *simdjson_;
  if (bytes.size() >= tokens.capacity() &&
      (tokens.allocate(bytes.size() + bytes.size() / 8 + 1) != simdjson::SUCCESS ||
       strings.allocate(1) != simdjson::SUCCESS)) {
    throw OutOfMemoryError{"out of host memory while parsing JSON"};
  }
  auto& found = *tokens.implementation;
  auto const error = found.stage1(reinterpret_cast<std::uint8_t const*>(bytes.data()), bytes.size(),
                                  simdjson::stage1_mode::regular);
  if (error == simdjson::SUCCESS) {
    text_ = bytes.data();
    next_ = first_ = found.structural_indexes.get();
    last_ = first_ + found.n_structural_indexes;
    found.structural_indexes[found.n_structural_indexes] = bytes.size();
    return;
  }
  if (auto const at = first_byte_not_utf8(bytes); at < bytes.size()) {
    fail(bytes.data() + at, "the text is not UTF-8; save the file as UTF-8");
  }
  if (error != simdjson::UNESCAPED_CHARS && error != simdjson::UNCLOSED_STRING) {
    fail(bytes.begin(), simdjson::error_message(error));
  }
  auto const* const at = bytes.data() + first_fault_in_strings(bytes);
  fail(at, *at == '"' ? "a quote is never closed"
                      : "a string has a line break, tab or control character that is not escaped, "
                        "or lacks its closing quote");
}

void Parser::fail(char const* at, std::string_view cause) const {
  throw Fault{window.offset_of(at), std::string{cause}};
}

void Parser::expect(std::string_view what) const {
  if (peek() == '/') fail(position(), "JSON has no comments");
  if (peek() == '}' && next_ > first_ && *last_position() == ',') {
    fail(last_position(), "a comma follows the last member");
  }
  fail(position(), is_at_end() ? text("the record ends where ", what, " is expected")
                               : text(what, " is expected here"));
}

std::uint8_t* Parser::unescape(std::string_view token, std::uint8_t* to) {
  simdjson::ondemand::raw_json_string const letters{
      reinterpret_cast<std::uint8_t const*>(token.data() + 1)};
  auto* end = to;
  if (simdjson_->for_strings.unescape(letters, end).error() == simdjson::SUCCESS) return end;
  replace_lone_surrogates({window.at(window.offset_of(token.begin())), token.size()});
  end = to;
  if (simdjson_->for_strings.unescape(letters, end).error() == simdjson::SUCCESS) return end;
  fail(token.data() + first_bad_escape(token),
       R"(this is not an escape of JSON's; a backslash is written \\)");
}

std::string_view Parser::unescape(std::string_view token) {
  scratch_.resize(std::max(scratch_.size(), token.size() + Window::padding));
  auto const size = unescape(token, scratch_.data()) - scratch_.data();
  return {reinterpret_cast<char const*>(scratch_.data()), static_cast<std::size_t>(size)};
}

}  // namespace headrace::json
