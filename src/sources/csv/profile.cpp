#include "sources/csv/profile.hpp"

#include <arrow/type.h>

#include <cctype>
#include <utility>

#include "core/text.hpp"
#include "table/types.hpp"

namespace headrace::csv {
namespace {

// The readings of a number with a decimal point; those with a comma follow them.
constexpr std::uint32_t signed_integer = 1;
constexpr std::uint32_t unsigned_integer = 2;
constexpr std::uint32_t digits = 4;
constexpr std::uint32_t real = 8;
constexpr std::uint32_t with_point = 15;
constexpr int comma_shift = 4;
constexpr std::uint32_t any_number = with_point | with_point << comma_shift;

constexpr std::uint32_t boolean = 1 << 8;
constexpr std::uint32_t time_of_day = 1 << 9;
constexpr std::uint32_t date = 1 << 10;
constexpr std::uint32_t seconds = 1 << 11;
constexpr std::uint32_t nanoseconds = 1 << 12;
constexpr std::uint32_t microseconds = 1 << 13;
constexpr std::uint32_t zoned = 1 << 14;
constexpr std::uint32_t unzoned = 1 << 15;
constexpr std::uint32_t any_instant = date | seconds | nanoseconds | microseconds;

std::uint32_t plain_readings(std::string_view cell) {
  if (auto const integer = parse_plain<std::int64_t>(cell)) {
    return *integer < 0 ? with_point & ~unsigned_integer : with_point;
  }
  if (parse_plain<std::uint64_t>(cell)) return with_point & ~signed_integer;
  if (!parse_plain<double>(cell)) return 0;
  return cell.find_first_not_of("+-0123456789") == std::string_view::npos ? digits | real : real;
}

void note(Example& example, Example const& where, std::string_view cell) {
  constexpr std::size_t longest = 60;
  if (example.file != nullptr) return;
  example = where;
  example.cell = cell.substr(0, longest);
}

}  // namespace

std::string Example::describe(std::string const& column) const {
  return text(file->place_of_row(file->blocks[block], row), ", column ", in_quotes(column), ": ",
              in_quotes(cell));
}

void Profile::add(std::string_view cell, Spelling const& spelling, Example const& where) {
  cell = trim(cell);
  if (spelling.is_null(cell)) return;
  ++values_;
  add_number(cell, where);
  if ((readings_ & boolean) != 0 && !parse_boolean(cell)) readings_ &= ~boolean;
  if ((readings_ & time_of_day) != 0 && !parse_time_of_day(cell)) readings_ &= ~time_of_day;
  if ((readings_ & any_instant) != 0) add_time(cell, spelling);
}

void Profile::add_number(std::string_view cell, Example const& where) {
  auto point = plain_readings(cell);
  auto comma = point;
  // Only a point before three digits can stand between thousands.
  if (auto const at = cell.find('.'); point == 0 || at != std::string_view::npos) {
    bool const is_word = point == 0 && std::isalpha(static_cast<unsigned char>(cell[0])) != 0;
    if (point == 0 && !is_word) point = plain_readings(respell(cell, '.'));
    bool const matters = point == 0 || (readings_ & with_point << comma_shift) != 0;
    comma = matters && !is_word ? plain_readings(respell(cell, ',')) : 0;
    has_comma_ = has_comma_ || cell.find(',') != std::string_view::npos;
    if (has_comma_ || at != std::string_view::npos) note(marked_, where, cell);
  }
  readings_ &= point | comma << comma_shift | ~any_number;
  if ((point | comma) != 0) {
    ++numbers_;
    return;
  }
  note(unusual_, where, cell);
  numbers_ += static_cast<int>(resembles_number(cell));
  dates_ += static_cast<int>(resembles_date(cell));
}

void Profile::add_time(std::string_view cell, Spelling const& spelling) {
  for (auto const& [reading, unit] :
       {std::pair{seconds, arrow::TimeUnit::SECOND}, std::pair{nanoseconds, arrow::TimeUnit::NANO},
        std::pair{microseconds, arrow::TimeUnit::MICRO}}) {
    if ((readings_ & reading) == 0) continue;
    auto const instant = spelling.parse_instant(cell, unit);
    if (!instant) readings_ &= ~reading;
    if (instant) readings_ &= instant->has_zone ? ~unzoned : ~zoned;
    if (reading == seconds && (!instant || instant->ticks % seconds_a_day != 0 ||
                               cell.find(':') != std::string_view::npos)) {
      readings_ &= ~date;
    }
  }
}

void Profile::merge(Profile const& later) {
  readings_ &= later.readings_;
  values_ += later.values_;
  numbers_ += later.numbers_;
  dates_ += later.dates_;
  has_comma_ = has_comma_ || later.has_comma_;
  if (marked_.file == nullptr) marked_ = later.marked_;
  if (unusual_.file == nullptr) unusual_ = later.unusual_;
}

std::uint32_t Profile::readings_with(char decimal) const {
  return readings_ >> (decimal == ',' ? comma_shift : 0) & with_point;
}

std::optional<char> Profile::only_decimal() const {
  if ((readings_with('.') == 0) == (readings_with(',') == 0)) return std::nullopt;
  return readings_with('.') != 0 ? '.' : ',';
}

Profile::Verdict Profile::decide(std::string const& column, std::optional<char> decimal,
                                 bool is_given) const {
  if (is_empty()) return {.type = arrow::null(), .problem = {}, .matrix_problem = {}};
  if (is_given ? readings_with(decimal.value_or('.')) != 0 : (readings_ & any_number) != 0) {
    // Between commas, "1,5" may as well be a list.
    if (!is_given && only_decimal() &&
        (only_decimal() == '.' || marked_.file->syntax.delimiter != ',')) {
      decimal = only_decimal();
    } else if (!is_given && only_decimal()) {
      decimal.reset();
    }
    return decide_number(column, decimal);
  }
  auto const type = other_type();
  return {.type = type,
          .problem = {},
          .matrix_problem = is_text(*type) ? doubt_about_text(column) : ""};
}

Profile::Verdict Profile::decide_number(std::string const& column,
                                        std::optional<char> decimal) const {
  Verdict verdict;
  verdict.decimal = decimal.value_or('.');
  // Points are decimal marks, but for where semicolons suggest a language in which they are not.
  if (!decimal && marked_.file != nullptr &&
      (has_comma_ || marked_.file->syntax.delimiter == ';')) {
    verdict.problem = text(marked_.describe(column), " can be read in two ways; name the decimal ",
                           "mark with decimal= or --decimal, or the type with types= or --type");
  }
  auto const readings = readings_with(verdict.decimal);
  verdict.type = arrow::float64();
  if ((readings & signed_integer) != 0) {
    verdict.type = arrow::int64();
  } else if ((readings & unsigned_integer) != 0) {
    verdict.type = arrow::uint64();
  } else if ((readings & digits) != 0) {
    verdict.type = arrow::large_utf8();
  }
  return verdict;
}

TypePointer Profile::other_type() const {
  if ((readings_ & boolean) != 0) return arrow::boolean();
  if ((readings_ & time_of_day) != 0) return arrow::time32(arrow::TimeUnit::SECOND);
  if ((readings_ & date) != 0) return arrow::date32();
  if ((readings_ & (zoned | unzoned)) == 0) return arrow::large_utf8();
  char const* zone = (readings_ & zoned) != 0 ? "UTC" : "";
  if ((readings_ & seconds) != 0) return arrow::timestamp(arrow::TimeUnit::SECOND, zone);
  if ((readings_ & nanoseconds) != 0) return arrow::timestamp(arrow::TimeUnit::NANO, zone);
  if ((readings_ & microseconds) != 0) return arrow::timestamp(arrow::TimeUnit::MICRO, zone);
  return arrow::large_utf8();
}

std::string Profile::doubt_about_text(std::string const& column) const {
  auto const& example = unusual_.file != nullptr ? unusual_ : marked_;
  char const* const keep =
      "; to take the column as categories, give its type as string with "
      "types= or --type";
  if (example.file == nullptr) return {};
  if (2 * numbers_ > values_) {
    return text(example.describe(column), " is not a number as the others are, or not plainly one;",
                " correct it, or name it in null_values= or --null-value", keep);
  }
  if (2 * dates_ > values_) {
    return text(example.describe(column), " is one of dates that are not all in one ISO 8601 form;",
                " give theirs, such as %d/%m/%Y, with date_format= or --date-format", keep);
  }
  return {};
}

}  // namespace headrace::csv
