#include "pipeline/source.hpp"

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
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

std::int64_t decoded_row_bytes(Source const& source, arrow::Schema const& schema) {
  std::int64_t bytes = 0;
  for (auto const& field : schema.fields()) {
    bool const varies = !arrow::is_fixed_width(field->type()->id());
    auto const measured = varies ? source.varying_bytes(field->name()) : 0;
    auto const guess = row_bytes(*field->type());
    // The guess for nested lists may be thousands of times too large.
    bytes += measured > 0 ? std::max(measured, std::min<std::int64_t>(guess, 4096)) : guess;
  }
  return std::max<std::int64_t>(bytes, 1);
}

std::unique_ptr<Plan const> make_plan(Source const& source, std::shared_ptr<arrow::Schema> schema,
                                      Budget const& budget, Run& run) {
  Run::Timer const timer{run, "plan"};
  auto plan = source.plan(std::move(schema), budget, run);
  for (auto const& route : plan->routes()) run.report().add_route(route);
  return plan;
}

}  // namespace headrace
