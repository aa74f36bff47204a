#pragma once

#include "sources/json/parser.hpp"
#include "sources/json/shape.hpp"

namespace headrace::json {

/// The one column of a file whose records are not objects.
inline constexpr std::string_view bare_column = "value";

inline constexpr int most_depth = 1000;

/// Passes and checks values, and notes in shapes what they are. Throws Fault.
class Observer {
 public:
  /// Escapes take most of the time to check, and are checked anyway where they are decoded.
  Observer(Parser& parser, bool checks_escapes)
      : parser_{&parser}, checks_escapes_{checks_escapes} {}

  /// The members of `columns` are the file's columns. Without it the record is only checked.
  void observe_record(bool bare, Shape* columns);

  /// Without a shape the value is only checked. Returns about what it takes decoded, less what
  /// shapes have counted.
  std::int64_t observe(Shape* shape, int depth);

 private:
  std::int64_t observe_members(Shape* shape, int depth, int most);
  std::int64_t observe_elements(Shape* shape, int depth);
  [[nodiscard]] unsigned kind_of_word(std::string_view token) const;

  Parser* parser_;
  bool checks_escapes_;
};

}  // namespace headrace::json
