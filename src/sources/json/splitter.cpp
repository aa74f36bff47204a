#include "sources/json/splitter.hpp"

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "core/text.hpp"

namespace headrace::json {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::int64_t head_bytes = 64 << 10;

/// Moves through the text of one record, which is read as it goes.
class Cursor {
 public:
  Cursor(Window& window, std::int64_t start) : at{start}, window_{&window}, start_{start} {}

  [[nodiscard]] bool is_at_end() const {
    if (at - start_ > most_record_bytes) {
      throw Fault{start_,
                  "the record is over 1 GiB long, or is never closed; the records of a large file "
                  "are lines, or the elements of an array at the top"};
    }
    return !window_->has(at);
  }

  /// 0 at the end.
  [[nodiscard]] char peek() const { return is_at_end() ? '\0' : *window_->at(at); }

  char skip_space() {
    while (is_space(peek())) ++at;
    return peek();
  }

  /// Files that were joined have marks in their middle too.
  char skip_blanks() {
    while (skip_space() == byte_order_mark.front() && window_->has(at + 2) &&
           window_->between(at, at + 3) == byte_order_mark) {
      at += 3;
    }
    return peek();
  }

  /// Stops at the letter, or at an end.
  bool find(char letter, std::int64_t end = std::numeric_limits<std::int64_t>::max()) {
    while (at < end && !is_at_end()) {
      auto const rest = window_->between(at, std::min(end, window_->end()));
      auto const found = rest.find(letter);
      at += static_cast<std::int64_t>(std::min(found, rest.size()));
      if (found != std::string_view::npos) return !is_at_end();
    }
    return false;
  }

  /// From the opening quote to just past the closing one.
  bool skip_string() {
    for (++at; find('"');) {
      auto escapes = at++;
      while (*window_->at(escapes - 1) == '\\') --escapes;
      if ((at - escapes) % 2 == 1) return true;
    }
    return false;
  }

  std::int64_t at;

 private:
  Window* window_;
  std::int64_t start_;
};

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

[[noreturn]] void throw_unfinished(std::int64_t at) {
  throw Fault{at, "the file ends inside this record; it may be truncated"};
}

/// A lost quote must not make one record of several, so what follows a string is checked.
void skip_inner_string(Cursor& cursor, std::int64_t record) {
  auto const begin = cursor.at;
  if (!cursor.skip_string()) throw_unfinished(record);
  if (!is_among(cursor.skip_space(), ",:]}") && !cursor.is_at_end()) {
    throw Fault{begin, "a comma or colon is missing after this string, or a quote in or around it"};
  }
}

void skip_container(Cursor& cursor) {
  auto const begin = cursor.at;
  std::string closers;
  for (char last = ':', letter = cursor.peek();;
       last = std::exchange(letter, cursor.skip_space())) {
    if (cursor.is_at_end()) throw_unfinished(begin);
    if (letter == '"') {
      skip_inner_string(cursor, begin);
      continue;
    }
    if (letter == '{' || letter == '[') {
      if (closers.ends_with('}') && last != ':') {
        throw Fault{cursor.at, "a key is expected here; a } may be missing before it"};
      }
      closers.push_back(letter == '{' ? '}' : ']');
    } else if (letter == '}' || letter == ']') {
      if (letter != closers.back()) {
        throw Fault{cursor.at, text("a ", closers.back(), " is missing before this ", letter)};
      }
      closers.pop_back();
    }
    ++cursor.at;
    if (closers.empty()) return;
  }
}

void skip_value(Cursor& cursor) {
  auto const begin = cursor.at;
  if (is_among(cursor.peek(), "{[")) return skip_container(cursor);
  if (cursor.peek() == '"') {
    if (!cursor.skip_string()) throw_unfinished(begin);
    return;
  }
  while (!cursor.is_at_end() && !is_among(cursor.peek(), " \t\r\n,:[]{}\"")) ++cursor.at;
  if (cursor.at == begin) throw Fault{begin, "a record is expected here"};
}

void leave_array(Cursor& cursor) {
  ++cursor.at;
  cursor.skip_space();
  if (!cursor.is_at_end()) {
    throw Fault{cursor.at,
                "there is more text after the end of the array; if each line is an "
                "array, give the file the extension .jsonl"};
  }
}

/// From the end of an element to the start of the next.
void skip_separator(Cursor& cursor) {
  auto const letter = cursor.skip_space();
  if (letter == ']') return leave_array(cursor);
  if (letter == ',') {
    ++cursor.at;
    if (cursor.skip_space() == ']') throw Fault{cursor.at, "a comma follows the last record"};
  } else if (!cursor.is_at_end()) {
    throw Fault{cursor.at, "a comma or the end of the array is expected here"};
  }
  if (cursor.is_at_end()) {
    throw Fault{cursor.at, "the array is never closed; the file may be truncated"};
  }
}

/// A record's first key, if one starts at the cursor, which is then moved past it.
std::string_view read_opening(Window const& window, Cursor& cursor) {
  if (cursor.peek() != '{') return {};
  ++cursor.at;
  if (cursor.skip_space() != '"') return {};
  auto const begin = cursor.at;
  if (!cursor.skip_string()) return {};
  auto const end = cursor.at;
  return cursor.skip_space() == ':' ? window.between(begin, end) : std::string_view{};
}

/// Whether the first value is not alone on one line, and is sound. A broken one says nothing.
bool spans_or_shares_a_line(Window& window, std::int64_t begin, bool is_named_lines) {
  // Even pretty-printed, an empty object is on one line.
  while (begin < head_bytes && window.has(begin + 3) &&
         window.between(begin, begin + 4) == "{}\n{") {
    begin += 3;
  }
  Cursor cursor{window, begin};
  try {
    skip_value(cursor);
  } catch (Fault const&) {
    cursor.at = begin + 1;
    while (is_among(cursor.peek(), " \t")) ++cursor.at;
    return !is_named_lines && *window.at(begin) == '{' && is_among(cursor.peek(), "\r\n");
  }
  if (window.between(begin, cursor.at).find('\n') != std::string_view::npos) return true;
  while (is_among(cursor.peek(), " \t\r")) ++cursor.at;
  return *window.at(begin) == '{' && cursor.peek() == '{';
}

/// For a file that is named as Lines, which many arrays of objects are too.
bool is_one_array(Window& window, std::int64_t begin) {
  Cursor cursor{window, begin + 1};
  if (!is_among(cursor.skip_space(), "{]")) return false;
  try {
    cursor.at = begin;
    skip_value(cursor);
  } catch (Fault const&) {
    return true;
  }
  cursor.skip_space();
  return cursor.is_at_end();
}

/// The first record may only be a bad one.
bool are_mostly_objects(Window& window, Framing framing, std::int64_t at) {
  int lead = 0;
  try {
    for (int i = 0; i < 16 && window.has(at); ++i, at = find_record(window, framing, at).next) {
      if (*window.at(at) == '{' && i == 0) return true;
      lead += *window.at(at) == '{' ? 1 : -1;
    }
  } catch (Fault const&) {  // NOLINT(bugprone-empty-catch): the survey will report it.
  }
  return lead >= 0;
}

/// The next comma that is followed by what starts like the file's first record.
std::optional<std::int64_t> find_like(Window& window, char first, std::int64_t begin,
                                      std::int64_t end) {
  for (Cursor cursor{window, begin}; cursor.find(',', end);) {
    ++cursor.at;
    auto const letter = cursor.skip_space();
    if (cursor.at < end && (letter == first || !is_among(first, "[\""))) return cursor.at;
  }
  return std::nullopt;
}

/// The next `{"key":` that follows a `}`, with a comma between them in an array.
std::optional<std::int64_t> find_neighbour(Window& window, bool in_array, std::int64_t begin,
                                           std::int64_t end) {
  for (Cursor brace{window, begin}; brace.find('}', end);) {
    Cursor cursor{window, ++brace.at};
    if (cursor.skip_space() == ',' && in_array) {
      ++cursor.at;
      cursor.skip_space();
    } else if (in_array) {
      continue;
    }
    auto const start = cursor.at;
    if (start < end && !read_opening(window, cursor).empty()) return start;
  }
  return std::nullopt;
}

/// Neighbours may be in an array inside a record. Then that array soon ends, and they start
/// with another key than records do.
std::optional<std::int64_t> guess_element(Window& window, Outline const& outline,
                                          std::int64_t begin, std::int64_t end) {
  while (auto const start = outline.bare ? find_like(window, outline.first_letter, begin, end)
                                         : find_neighbour(window, true, begin, end)) {
    Cursor cursor{window, *start};
    auto const is_alike = read_opening(window, cursor) == outline.opening;
    auto const far_enough = *start + (is_alike ? head_bytes / 32 : head_bytes);
    try {
      cursor.at = *start;
      for (skip_value(cursor); cursor.skip_space() == ','; skip_value(cursor)) {
        if (++cursor.at >= far_enough) return start;
        cursor.skip_space();
      }
      ++cursor.at;
      cursor.skip_space();
      if (cursor.is_at_end()) return start;
    } catch (Fault const&) {  // NOLINT(bugprone-empty-catch): then it was no record.
    }
    begin = std::max(cursor.at - 1, *start + 1);
  }
  return std::nullopt;
}

}  // namespace

Outline Outline::of(PlainFile const& file) {
  Window window;
  window.open(file, 0, head_bytes);
  Cursor cursor{window, 0};
  auto const first = cursor.skip_blanks();
  if (first == '\x1F') throw Fault{0, "it looks compressed with gzip; end its name with .gz"};
  if (is_among(first, "\xFE\xFF") ||
      (window.has(1) && (*window.at(0) == 0 || *window.at(1) == 0))) {
    throw Fault{0, "the text is not UTF-8; save the file as UTF-8"};
  }
  auto const extension = extension_of(file.stamp.name);
  bool const is_named_lines = extension == ".jsonl" || extension == ".ndjson";

  Outline outline;
  if (first == '[' && (!is_named_lines || is_one_array(window, cursor.at))) {
    outline.framing = Framing::array;
    auto const bracket = cursor.at++;
    cursor.skip_space();
    if (cursor.is_at_end()) throw Fault{bracket, "the array is never closed"};
    if (cursor.peek() == ']') leave_array(cursor);
  } else if (!cursor.is_at_end() && spans_or_shares_a_line(window, cursor.at, is_named_lines)) {
    outline.framing = Framing::sequence;
  }
  outline.first_record = cursor.at;
  outline.first_letter = cursor.peek();
  outline.bare = !are_mostly_objects(window, outline.framing, cursor.at);
  outline.opening = read_opening(window, cursor);
  return outline;
}

Record find_record(Window& window, Framing framing, std::int64_t begin) {
  Cursor cursor{window, begin};
  Record record;
  try {
    if (framing == Framing::lines) {
      cursor.find('\n');
    } else {
      skip_value(cursor);
    }
  } catch (Fault& fault) {
    fault.record = begin;
    throw;
  }
  record.end = cursor.at;
  cursor = Cursor{window, record.end};
  if (framing == Framing::array) {
    skip_separator(cursor);
  } else {
    cursor.skip_blanks();
  }
  record.next = cursor.at;
  return record;
}

std::optional<std::int64_t> guess_record(Window& window, Outline const& outline, std::int64_t begin,
                                         std::int64_t end) {
  if (outline.framing == Framing::array) return guess_element(window, outline, begin, end);
  if (outline.framing == Framing::sequence) return find_neighbour(window, false, begin, end);
  Cursor cursor{window, begin};
  if (!cursor.find('\n', end)) return std::nullopt;
  cursor.skip_blanks();
  return cursor.at;
}

}  // namespace headrace::json
