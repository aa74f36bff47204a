#include "headrace/dataset.hpp"

#include <arrow/type.h>

#include <utility>

#include "pipeline/loader.hpp"
#include "pipeline/matrix.hpp"

namespace headrace {

Dataset::Dataset(std::shared_ptr<Source const> source) : source_{std::move(source)} {}

std::int64_t Dataset::num_rows() const { return source_->num_rows(); }

std::vector<std::string> Dataset::files() const { return source_->files(); }

ColumnNames const& Dataset::column_names() const { return source_->column_names(); }

std::shared_ptr<arrow::Schema> Dataset::schema(ColumnNames const& columns) const {
  return select_fields(*source_, columns, Form::table);
}

void Dataset::check_matrix(ColumnNames const& columns) const { matrix_schema(*this, columns); }

Table Dataset::to_table(ColumnNames const& columns, Options const& options) const {
  auto const fields = schema(columns);
  Run run{options};
  TableBuilder table{fields, num_rows(), run.allocator(), run.queue()};
  auto const budget = run.budget(0);
  auto const plan = make_plan(*this, fields, Form::table, budget, run);

  for_each_piece(*plan, budget, "Loading", run,
                 [&](Piece const& piece, std::int64_t row) { piece.write_table(table, row, run); });
  Run::Timer const timer{run, "decode"};
  return table.finish(run.pool());
}

Tensor Dataset::to_matrix(ColumnNames const& columns, DType dtype, Options const& options) const {
  Run run{options};
  return load_matrix(*this, columns, dtype, "Loading", run);
}

Estimate Dataset::estimate(ColumnNames const& columns, Options const& options) const {
  Run run{options};
  auto const budget = run.budget(0);
  auto const plan = make_plan(*this, schema(columns), Form::table, budget, run);
  Estimate estimate{.routes = plan->routes(),
                    .fragments = std::ssize(plan->fragments()),
                    .working_bytes = plan->working_bytes(budget.window, run.most_flights())};
  for (auto const& fragment : plan->fragments()) estimate.stored_bytes += fragment.stored_bytes;
  return estimate;
}

}  // namespace headrace
