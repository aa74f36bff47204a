#include "pipeline/matrix.hpp"

#include <arrow/type.h>

#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/loader.hpp"
#include "table/types.hpp"

namespace headrace {

std::shared_ptr<arrow::Schema> select_fields(Source const& source, ColumnNames const& columns,
                                             Form form) {
  arrow::FieldVector fields;
  std::unordered_set<std::string_view> seen;
  for (auto const& name : columns) {
    if (!seen.insert(name).second) {
      throw UsageError{text("column ", in_quotes(name), " is asked for twice")};
    }
    fields.push_back(source.field(name, form));
  }
  return arrow::schema(std::move(fields));
}

std::shared_ptr<arrow::Schema> matrix_schema(Dataset const& data, ColumnNames const& columns) {
  constexpr int most_listed = 20;
  auto schema = select_fields(data.source(), columns, Form::matrix);
  std::string unfit;
  int count = 0;
  for (auto const& field : schema->fields()) {
    if (is_matrix_type(*field->type()) || ++count > most_listed) continue;
    unfit += text(count > 1 ? ", " : "", in_quotes(field->name()), " (", *field->type(), ")");
  }
  if (count > most_listed) unfit += text(" and ", count - most_listed, " more");
  if (count > 0) {
    throw UsageError{text("a matrix takes numbers, booleans and times; drop or convert ", unfit)};
  }
  return schema;
}

std::unique_ptr<Plan const> make_plan(Dataset const& data, std::shared_ptr<arrow::Schema> schema,
                                      Form form, Budget const& budget, Run& run) {
  Run::Timer const timer{run, "plan"};
  auto plan = data.source().plan(std::move(schema), form, budget, run);
  for (auto const& route : plan->routes()) run.report().add_route(route);
  return plan;
}

Tensor load_matrix(Dataset const& data, ColumnNames const& columns, DType dtype,
                   std::string const& task, Run& run) {
  if (dtype != float32 && dtype != float64) throw UsageError{"a matrix is float32 or float64"};
  auto const width = std::ssize(columns);
  auto const bytes = checked_bytes(data.num_rows(), width * dtype.bytes);
  auto const budget = run.budget(bytes);
  auto const plan = make_plan(data, matrix_schema(data, columns), Form::matrix, budget, run);
  auto const result = run.allocator().result(bytes);

  MatrixTarget const target{.data = result.data(),
                            .value_bytes = dtype.bytes,
                            .row_stride = width,
                            .column_stride = 1,
                            .columns = static_cast<std::int32_t>(width)};
  for_each_piece(*plan, budget, task, run, [&](Piece const& piece, std::int64_t row) {
    piece.write_matrix({.begin = 0, .end = piece.rows()}, target.from_row(row), run);
  });
  return {.data = result.memory,
          .shape = {data.num_rows(), width},
          .dtype = dtype,
          .device = run.device()};
}

}  // namespace headrace
