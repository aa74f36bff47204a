#include "xgboost/queries.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <numeric>

#include "batches/rearrange.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"
#include "headrace/scan.hpp"
#include "pipeline/stored_source.hpp"

namespace headrace::xgboost {

Queries::Queries(DataColumn const& column, Options const& options)
    : groups_{Groups::by(column.data, column.name, options)} {
  if (groups_.first_null_row >= 0) {
    throw DataError{text(column.locate(groups_.first_null_row),
                         ": the group is null; fix such rows, or leave them out with a filter")};
  }
  if (std::ranges::is_sorted(groups_.of_row)) return;
  auto next = sizes();
  std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
  places_.reserve(groups_.of_row.size());
  for (auto const group : groups_.of_row) places_.push_back(next[group]++);
}

std::vector<std::uint32_t> Queries::sizes() const {
  return {groups_.sizes.begin(), groups_.sizes.end()};
}

std::vector<float> Queries::weigh(Tensor const& weights, DataColumn const& column) const {
  auto const host = weights.to_host();
  auto const* values = static_cast<float const*>(host.data.get());
  std::vector<float> of_query;
  for (std::int64_t row = 0; row < std::ssize(groups_.of_row); ++row) {
    auto const query = groups_.of_row[row];
    if (query == std::ssize(of_query)) of_query.push_back(values[row]);
    if (of_query[query] == values[row]) continue;
    throw DataError{text(column.locate(row), ": the weight is ", values[row], ", but ",
                         of_query[query], " earlier in its query; a query has one weight")};
  }
  return of_query;
}

Tensor Queries::reorder(Tensor const& values, Options const& options) const {
  auto const host = values.to_host();
  auto const moved = Allocator{Device{}}.result(host.bytes());
  for (std::size_t row = 0; row < places_.size(); ++row) {
    moved.data<float>()[places_[row]] = static_cast<float const*>(host.data.get())[row];
  }
  auto quiet = options;
  quiet.report = nullptr;
  StridedValues const column{.first = moved.memory, .stride = 4, .type = arrow::float32()};
  return scan_frame({{.name = "value", .values = column}}, std::ssize(places_))
      .to_matrix({"value"}, float32, quiet);
}

Dataset Queries::reorder(Dataset const& data, MatrixLayout const& layout,
                         Options const& options) const {
  Run run{options};
  Run::Timer const timer{run, "group queries"};
  Origin origin;
  origin.locate = [this, data](std::string const& column, std::int64_t place) {
    return data.source().locate(column, std::ranges::find(places_, place) - places_.begin());
  };
  return Dataset{stored_source(
      layout.schema, rearrange(data.source(), layout.schema, places_, "Grouping queries", run),
      origin)};
}

}  // namespace headrace::xgboost
