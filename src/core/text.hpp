#pragma once

#include <cstdint>
#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

template <class... Parts>
std::string text(Parts const&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

inline std::string in_quotes(std::string_view name) { return text('"', name, '"'); }

inline std::string in_megabytes(std::int64_t bytes) {
  return text(std::fixed, std::setprecision(1), static_cast<double>(bytes) / 1e6, " MB");
}

std::string lower_case(std::string ascii);

/// The error for a name that is not among `known`, with the nearest ones.
[[noreturn]] void throw_unknown_column(std::string_view name,
                                       std::vector<std::string> const& known);

}  // namespace headrace
