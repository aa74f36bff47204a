#pragma once

// Finds where records start and end, without parsing them.

#include <cstdint>
#include <optional>
#include <string>

#include "sources/json/text.hpp"

namespace headrace::json {

enum class Framing : std::uint8_t {
  array,    ///< The elements of one array.
  lines,    ///< A value on each line.
  sequence  ///< Values with any space between them, as jq writes them.
};

/// What the start of a file says about all of it.
struct Outline {
  Framing framing = Framing::lines;
  std::int64_t first_record = 0;  ///< The end of the text, if there is none.
  bool bare = false;              ///< Its records are values of one column, not objects.
  char first_letter = 0;
  std::string opening;  ///< The first record's first key.

  /// Throws Fault.
  static Outline of(PlainFile const& file);
};

struct Record {
  std::int64_t end = 0;
  std::int64_t next = 0;  ///< Where the one after it starts, or the end of the text.
};

/// The record that starts at `begin`. Throws Fault where its quotes or brackets are so broken that
/// its end is not known.
Record find_record(Window& window, Framing framing, std::int64_t begin);

/// Where in this range a record probably starts. What lies before it is not looked at, so
/// only a line's start is certain.
std::optional<std::int64_t> guess_record(Window& window, Outline const& outline, std::int64_t begin,
                                         std::int64_t end);

}  // namespace headrace::json
