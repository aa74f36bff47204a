#pragma once

// What the text of one cell can mean.

#include <arrow/type_fwd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/scan.hpp"

namespace arrow {
class TimestampParser;
}

namespace headrace::csv {

inline std::string_view trim(std::string_view cell) {
  while (!cell.empty() && (cell.front() == ' ' || cell.front() == '\t')) cell.remove_prefix(1);
  while (!cell.empty() && (cell.back() == ' ' || cell.back() == '\t')) cell.remove_suffix(1);
  return cell;
}

/// If the whole cell is one, within the type's range.
template <class Number>
std::optional<Number> parse_plain(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  Number number{};
  auto const [end, error] = std::from_chars(cell.begin(), cell.end(), number);
  return error == std::errc{} && end == cell.end() ? std::optional{number} : std::nullopt;
}

/// The cell with a point for its decimal mark, a plain minus and no marks between thousands;
/// empty if such marks stand where they cannot.
std::string respell(std::string_view cell, char decimal);

template <class Number = double>
std::optional<Number> parse_number(std::string_view cell, char decimal) {
  if (decimal == '.') {
    if (auto const plain = parse_plain<Number>(cell)) return plain;
  }
  return parse_plain<Number>(respell(cell, decimal));
}

std::optional<bool> parse_boolean(std::string_view cell);
/// In seconds.
std::optional<std::int32_t> parse_time_of_day(std::string_view cell);

/// Whether it would be a number without its currency, percent sign or brackets.
bool resembles_number(std::string_view cell);
/// Such as 31/01/2024 or 31 Jan 2024.
bool resembles_date(std::string_view cell);

/// The spellings that options can change.
class Spelling {
 public:
  explicit Spelling(CsvOptions const& options);

  [[nodiscard]] bool is_null(std::string_view cell) const;

  struct Instant {
    std::int64_t ticks = 0;
    bool has_zone = false;
  };
  [[nodiscard]] std::optional<Instant> parse_instant(std::string_view cell,
                                                     arrow::TimeUnit::type unit) const;

 private:
  std::vector<std::string> nulls_;
  std::array<bool, 256> starts_null_{};
  std::vector<std::shared_ptr<arrow::TimestampParser>> instants_;
};

}  // namespace headrace::csv
