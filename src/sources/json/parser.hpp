#pragma once

// simdjson checks the UTF-8, finds the tokens and decodes strings. Its own walks over the tokens
// refuse large integers and NaN, or cannot say where a fault is. Everything here throws Fault.

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "sources/json/keys.hpp"
#include "sources/json/text.hpp"

namespace headrace::json {

/// A place among the tokens of some text. Each step checks the grammar of what it passes, but for
/// `skip_value`. After the last token comes one of no letters, for ever.
class Parser {
 public:
  Parser();
  Parser(Parser const&) = delete;
  Parser& operator=(Parser const&) = delete;
  ~Parser();

  Window window;

  /// Finds the tokens in this range of the window, and goes to the first.
  void index(std::int64_t begin, std::int64_t end);
  void rewind() { next_ = first_; }

  [[nodiscard]] bool is_at_end() const { return next_ == last_; }
  [[nodiscard]] char const* position() const { return text_ + *next_; }
  [[nodiscard]] char peek() const { return is_at_end() ? '\0' : *position(); }
  /// Where the token before this one starts.
  [[nodiscard]] char const* last_position() const { return text_ + next_[-1]; }

  bool skip(char letter) {
    // A branch, so that the next token need not wait for this one's letter.
    if (peek() != letter) return false;
    ++next_;
    return true;
  }

  /// A string with its quotes, a number or a word.
  std::string_view take_token() {
    if (is_at_end()) return {position(), position()};
    auto const* const begin = position();
    ++next_;
    return up_to_here(begin);
  }

  /// From there to the end of the last token that was passed.
  [[nodiscard]] std::string_view up_to_here(char const* begin) const {
    auto const* end = position();
    while (is_space(end[-1])) --end;
    return {begin, end};
  }

  /// `body` passes each element.
  template <class Body>
  void for_elements(Body const& body) {
    if (!skip('[')) expect("an array");
    if (skip(']')) return;
    do body();
    while (skip(','));
    if (!skip(']')) expect("a comma or ]");
  }

  /// Calls `body(number, key)`, which passes the value. The number is the key's among those
  /// known, or else -1, and then the key is good until the value is passed.
  template <class Body>
  void for_members(Keys const& known, Body const& body) {
    if (!skip('{')) expect("an object");
    if (skip('}')) return;
    int number = -1;
    do {
      std::string_view key;
      // Objects mostly have their keys in one order, and one comparison then does all.
      if (!is_at_end() && known.is_spelt_at(number + 1, position())) {
        ++number;
        ++next_;
      } else {
        if (peek() != '"') expect("a key in double quotes");
        key = unescape(take_token());
        number = known.find(key);
      }
      if (!skip(':')) expect("a colon");
      body(number, key);
    } while (skip(','));
    if (!skip('}')) expect("a comma or }");
  }

  void skip_value() {
    std::int64_t depth = 0;
    while (!is_at_end()) {
      auto const letter = text_[*next_++];
      depth += static_cast<int>(letter == '{' || letter == '[') -
               static_cast<int>(letter == '}' || letter == ']');
      if (depth <= 0) return;
    }
  }

  /// `to` has room for the token and the window's padding. Returns the end of the text.
  std::uint8_t* unescape(std::string_view token, std::uint8_t* to);
  /// Good until the next call.
  std::string_view unescape(std::string_view token);

  [[noreturn]] void fail(char const* at, std::string_view cause) const;
  [[noreturn]] void expect(std::string_view what) const;

 private:
  struct Simdjson;

  std::unique_ptr<Simdjson> simdjson_;
  char const* text_ = nullptr;
  std::uint32_t const* first_ = nullptr;
  std::uint32_t const* next_ = nullptr;
  std::uint32_t const* last_ = nullptr;
  std::vector<std::uint8_t> scratch_;
};

}  // namespace headrace::json
