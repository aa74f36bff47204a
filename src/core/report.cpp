#include "headrace/report.hpp"

#include <algorithm>
#include <unordered_set>

namespace headrace {

void Report::add_route(Route const& route) {
  auto const known = std::ranges::find_if(routes, [&](Route const& other) {
    return other.name == route.name && other.reason == route.reason;
  });
  if (known == routes.end()) {
    routes.push_back(route);
    return;
  }
  std::unordered_set<std::string> listed{known->columns.begin(), known->columns.end()};
  for (auto const& column : route.columns) {
    if (listed.insert(column).second) known->columns.push_back(column);
  }
}

void Report::add_time(std::string_view stage, double seconds) {
  auto const known = std::ranges::find(stages, stage, &Stage::name);
  if (known == stages.end()) {
    stages.push_back({.name = std::string{stage}, .seconds = seconds});
  } else {
    known->seconds += seconds;
  }
}

}  // namespace headrace
