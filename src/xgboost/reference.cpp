#include "xgboost/reference.hpp"

#include <arrow/array.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "xgboost/category_names.hpp"
#include "xgboost/feed.hpp"

namespace headrace::xgboost {

OwnedMatrix matrix_with_cuts(Api const& api, std::vector<std::vector<float>> cuts,
                             MatrixLayout const& layout, int max_bin, Run& run) {
  // Each code up to the greatest gets a bin.
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    if (auto const& categories = layout.columns[column].categories) {
      cuts[column] = {static_cast<float>(std::max<std::int64_t>(categories->length() - 1, 0))};
    }
  }
  CategoryNames const names{layout, Queue{{}}, run.allocator()};
  std::size_t rows = 1;
  for (auto const& column : cuts) rows = std::max(rows, column.size());
  std::vector values(rows * cuts.size(), std::numeric_limits<float>::quiet_NaN());
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    for (std::size_t row = 0; row < cuts[column].size(); ++row) {
      values[row * cuts.size() + column] = cuts[column][row];
    }
  }
  Batch const whole{.values = values.data(),
                    .rows = static_cast<std::int64_t>(rows),
                    .columns = std::ssize(cuts)};
  std::optional<Batch> pending;
  Feed const feed{.device = {},
                  .restart = [&] { pending = whole; },
                  .next = [&] { return std::exchange(pending, std::nullopt); },
                  .categories = names.interfaces()};
  return build_matrix(api, feed, {.max_bin = max_bin, .threads = 1, .paging = {}});
}

}  // namespace headrace::xgboost
