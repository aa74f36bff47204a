#include "xgboost/row_values.hpp"

#include <cmath>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/matrix.hpp"
#include "table/screen.hpp"

namespace headrace::xgboost {
namespace {

Tensor load(DataColumn const& column, std::string const& role, Accepted accepted,
            std::shared_ptr<arrow::Array> const& classes, Options const& options) {
  auto const& source = column.data.source();
  auto const layout = MatrixLayout::of(source, {column.name}, float32,
                                       classes ? Categories{{column.name, classes}} : Categories{});
  if (layout.width() != 1) {
    throw UsageError{text("the ", role, " ", in_quotes(column.name), " has ", layout.width(),
                          " values in each row, and must have one")};
  }
  Run run{options};
  auto values = load_matrix(source, layout, float32, "Loading " + role + "s", run);
  auto const* first = static_cast<float const*>(values.data.get());
  auto const row =
      find_rejected(first, source.num_rows(), accepted, run.queue(), run.allocator(), run.pool());
  if (row < 0) return values;
  float value = 0;
  run.queue().read(&value, first + row, sizeof value);
  char const* cause = std::isinf(value) ? "infinite or too large for float32" : "negative";
  if (std::isnan(value))
    cause = classes ? "null, or a class that was not trained on" : "null or NaN";
  throw DataError{text(column.locate(row), ": the ", role, " is ", cause,
                       "; fix such rows, or leave them out with a filter")};
}

}  // namespace

std::string DataColumn::locate(std::int64_t row) const { return data.source().locate(name, row); }

DataColumn column_for(Dataset const& data, RowValues const& values, std::string const& role) {
  if (auto const* name = std::get_if<std::string>(&values)) return {.data = data, .name = *name};
  auto const& own = std::get<Dataset>(values);
  if (own.column_names().size() != 1) {
    throw UsageError{text("the ", role, " must be one column, not ", own.column_names().size())};
  }
  if (own.num_rows() != data.num_rows()) {
    throw UsageError{text("the features have ", data.num_rows(), " rows, but the ", role, " has ",
                          own.num_rows())};
  }
  return {.data = own, .name = own.column_names().front()};
}

std::optional<Tensor> load_labels(Dataset const& data, MatrixSpec const& spec,
                                  Options const& options) {
  if (!spec.label) return std::nullopt;
  return load(column_for(data, *spec.label, "label"), "label", {.missing = false}, spec.classes,
              options);
}

std::optional<Tensor> load_weights(Dataset const& data, MatrixSpec const& spec,
                                   Options const& options) {
  if (!spec.weight) return std::nullopt;
  return load(column_for(data, *spec.weight, "weight"), "weight",
              {.missing = false, .negative = false}, nullptr, options);
}

}  // namespace headrace::xgboost
