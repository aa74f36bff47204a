#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sources/csv/cell.hpp"
#include "sources/csv/text_file.hpp"
#include "table/types.hpp"

namespace headrace::csv {

/// A cell to show in a message.
struct Example {
  TextFile const* file = nullptr;
  std::size_t block = 0;
  std::int64_t row = 0;
  std::string cell;

  [[nodiscard]] std::string describe(std::string const& column) const;
};

/// What a column's cells could all be. Profiles of consecutive blocks merge exactly.
class Profile {
 public:
  void add(std::string_view cell, Spelling const& spelling, Example const& where);
  void merge(Profile const& later);

  [[nodiscard]] bool is_empty() const { return values_ == 0; }
  /// The decimal mark, if the column is numbers with that one alone.
  [[nodiscard]] std::optional<char> only_decimal() const;

  struct Verdict {
    TypePointer type;
    char decimal = '.';
    std::string problem;
    std::string matrix_problem;
  };

  /// `decimal` is the mark that the caller or the other columns vouch for.
  [[nodiscard]] Verdict decide(std::string const& column, std::optional<char> decimal,
                               bool is_given) const;

 private:
  void add_number(std::string_view cell, Example const& where);
  void add_time(std::string_view cell, Spelling const& spelling);
  [[nodiscard]] std::uint32_t readings_with(char decimal) const;
  [[nodiscard]] Verdict decide_number(std::string const& column, std::optional<char> decimal) const;
  [[nodiscard]] TypePointer other_type() const;
  [[nodiscard]] std::string doubt_about_text(std::string const& column) const;

  std::uint32_t readings_ = ~0U;
  std::int64_t values_ = 0;
  std::int64_t numbers_ = 0;  ///< Those that resemble one.
  std::int64_t dates_ = 0;
  bool has_comma_ = false;
  Example marked_;   ///< The first number with a point or a comma.
  Example unusual_;  ///< The first that is no number.
};

}  // namespace headrace::csv
