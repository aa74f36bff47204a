#include "headrace/dataset.hpp"

#include <arrow/type.h>

#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/categories.hpp"
#include "pipeline/filter.hpp"
#include "pipeline/loader.hpp"
#include "pipeline/matrix.hpp"

namespace headrace {

Dataset::Dataset(std::shared_ptr<Source const> source) : source_{std::move(source)} {}

std::int64_t Dataset::num_rows() const { return source_->num_rows(); }

std::vector<std::string> Dataset::files() const { return source_->files(); }

Skipped Dataset::skipped() const { return source_->skipped(); }

ColumnNames const& Dataset::column_names() const { return source_->column_names(); }

std::shared_ptr<arrow::Schema> Dataset::schema(ColumnNames const& columns) const {
  return select_fields(*source_, columns, Form::table);
}

std::int64_t Dataset::row_bytes(ColumnNames const& columns) const {
  return decoded_row_bytes(*source_, *schema(columns));
}

std::string Dataset::locate(std::string const& column, std::int64_t row) const {
  if (row < 0 || row >= num_rows()) throw UsageError{text("there is no row ", row)};
  return source_->locate(column, row);
}

ColumnNames Dataset::matrix_names(ColumnNames const& columns) const {
  return MatrixLayout::of(*source_, columns, float32).names();
}

ColumnNames Dataset::feature_names(ColumnNames const& columns) const {
  return MatrixLayout::of(*source_, columns, float32, categorical_columns(*source_, columns))
      .names();
}

Categories Dataset::categories(ColumnNames const& columns, Options const& options) const {
  Run run{on_host(options)};
  return find_categories(*source_, columns, run);
}

Dataset Dataset::filter(arrow::compute::Expression const& condition, Options const& options) const {
  Run run{on_host(options)};
  return Dataset{filter_rows(source_, condition, run)};
}

Table Dataset::to_table(ColumnNames const& columns, Options const& options) const {
  auto const fields = schema(columns);
  Run run{options};
  TableBuilder table{fields, num_rows(), run.for_results(), !run.device().is_cuda()};
  auto const budget = run.budget();
  auto const plan = make_plan(*source_, fields, budget, run);

  for_each_piece(*plan, budget, "Loading", run,
                 [&](Piece const& piece, std::int64_t row) { piece.append_to(table, row, run); });
  Run::Timer const timer{run, "decode"};
  return make_table(fields, num_rows(), table.finish(), run.for_results());
}

Tensor Dataset::to_matrix(ColumnNames const& columns, DType dtype, Options const& options) const {
  Run run{options};
  return load_matrix(*source_, MatrixLayout::of(*source_, columns, dtype), dtype, "Loading", run);
}

Estimate Dataset::estimate(ColumnNames const& columns, Options const& options) const {
  Run run{options};
  auto const budget = run.budget();
  auto const plan = make_plan(*source_, schema(columns), budget, run);
  Estimate estimate{.routes = plan->routes(),
                    .fragments = std::ssize(plan->fragments()),
                    .working_bytes = plan->working_bytes(budget.window, run.most_flights())};
  for (auto const& fragment : plan->fragments()) estimate.stored_bytes += fragment.stored_bytes;
  return estimate;
}

}  // namespace headrace
