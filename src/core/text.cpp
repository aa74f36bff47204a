#include "core/text.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "headrace/error.hpp"

namespace headrace {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (unsigned char const letter : from) {
    auto diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      bool const same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[i]));
      auto const best = std::min({row[i] + 1, row[i + 1] + 1, diagonal + (same ? 0 : 1)});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string ascii) {
  for (auto& letter : ascii) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return ascii;
}

void throw_unknown_column(std::string_view name, std::vector<std::string> const& known) {
  constexpr std::size_t compared_letters = 100;
  constexpr std::size_t suggestions = 3;
  std::vector<std::pair<std::size_t, std::string_view>> nearest;
  nearest.reserve(known.size());
  for (std::string_view const other : known) {
    nearest.emplace_back(
        edit_distance(name.substr(0, compared_letters), other.substr(0, compared_letters)), other);
  }
  std::ranges::sort(nearest);
  auto message = text("there is no column ", in_quotes(name));
  for (std::size_t i = 0; i < std::min(suggestions, nearest.size()); ++i) {
    message += text(i == 0 ? "; the nearest names are " : ", ", in_quotes(nearest[i].second));
  }
  throw UsageError{message};
}

}  // namespace headrace
