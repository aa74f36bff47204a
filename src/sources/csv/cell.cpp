#include "sources/csv/cell.hpp"

#include <arrow/type.h>
#include <arrow/util/value_parsing.h>

#include <algorithm>

namespace headrace::csv {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::size_t count_digits(std::string_view text) {
  return std::ranges::find_if_not(text, is_digit) - text.begin();
}

bool remove_start(std::string_view& text, std::string_view start) {
  bool const found = text.starts_with(start);
  if (found) text.remove_prefix(start.size());
  return found;
}

/// The mark between thousands that the text starts with, if any.
std::string_view leading_mark(std::string_view text, char decimal) {
  for (std::string_view const mark : {decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F"}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

}  // namespace

std::string respell(std::string_view cell, char decimal) {
  std::string plain = remove_start(cell, "-") || remove_start(cell, "\u2212") ? "-" : "";
  if (plain.empty()) remove_start(cell, "+");
  auto const leading = count_digits(cell);
  auto const mark = leading_mark(cell.substr(leading), decimal);
  if (!mark.empty() && (leading == 0 || leading > 3 || cell.front() == '0')) return {};
  plain += cell.substr(0, leading);
  cell.remove_prefix(leading);
  while (!mark.empty() && remove_start(cell, mark)) {
    if (count_digits(cell) != 3) return {};
    plain += cell.substr(0, 3);
    cell.remove_prefix(3);
  }
  if (cell.starts_with(decimal)) {
    plain += '.';
    cell.remove_prefix(1);
  }
  if (cell.find_first_of(".,") != std::string_view::npos || cell.starts_with('+')) return {};
  return plain += cell;
}

std::optional<bool> parse_boolean(std::string_view cell) {
  if (cell == "true" || cell == "True" || cell == "TRUE") return true;
  if (cell == "false" || cell == "False" || cell == "FALSE") return false;
  return std::nullopt;
}

std::optional<std::int32_t> parse_time_of_day(std::string_view cell) {
  static arrow::Time32Type const seconds{arrow::TimeUnit::SECOND};
  std::int32_t value = 0;
  if (!arrow::internal::ParseValue(seconds, cell.data(), cell.size(), &value)) return std::nullopt;
  return value;
}

bool resembles_number(std::string_view cell) {
  constexpr std::string_view around = " ()%$-+\u20AC\u00A3\u00A5";
  auto const first = cell.find_first_not_of(around);
  if (first == std::string_view::npos) return false;
  cell = cell.substr(first, cell.find_last_not_of(around) + 1 - first);
  return is_digit(cell.back()) && (parse_number(cell, '.') || parse_number(cell, ','));
}

bool resembles_date(std::string_view cell) {
  constexpr std::string_view marks = "/.- ";
  auto const first = count_digits(cell);
  if (first == 0 || first == 3 || first > 4 || cell.size() < first + 4) return false;
  auto const mark = cell[first];
  auto const second_mark = cell.find(mark, first + 1);
  if (marks.find(mark) == std::string_view::npos || second_mark == std::string_view::npos) {
    return false;
  }
  auto const month = cell.substr(first + 1, second_mark - first - 1);
  constexpr std::string_view names = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
  bool const is_month = month.size() >= 3
                            ? names.find(month.substr(0, 3)) % 4 == 0
                            : mark != ' ' && !month.empty() && count_digits(month) == month.size();
  auto const last = count_digits(cell.substr(second_mark + 1));
  return is_month &&
         (first == 4 ? last == 1 || last == 2 : last == 4 || (last == 2 && mark == '/'));
}

Spelling::Spelling(CsvOptions const& options)
    : nulls_{options.null_values.value_or(std::vector<std::string>{
          "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "\\N"})} {
  for (auto const& word : nulls_) starts_null_[static_cast<unsigned char>(word[0])] = true;
  if (options.date_format) {
    instants_.push_back(arrow::TimestampParser::MakeStrptime(*options.date_format));
  }
  instants_.push_back(arrow::TimestampParser::MakeISO8601());
}

bool Spelling::is_null(std::string_view cell) const {
  return cell.empty() || (starts_null_[static_cast<unsigned char>(cell.front())] &&
                          std::ranges::find(nulls_, cell) != nulls_.end());
}

std::optional<Spelling::Instant> Spelling::parse_instant(std::string_view cell,
                                                         arrow::TimeUnit::type unit) const {
  // Year first, slashes can mean nothing else.
  std::string with_dashes;
  if (cell.size() >= 10 && cell[4] == '/' && cell[7] == '/' && instants_.size() == 1) {
    with_dashes = cell;
    with_dashes[4] = with_dashes[7] = '-';
    cell = with_dashes;
  }
  for (auto const& parser : instants_) {
    Instant instant;
    if ((*parser)(cell.data(), cell.size(), unit, &instant.ticks, &instant.has_zone))
      return instant;
  }
  return std::nullopt;
}

}  // namespace headrace::csv
