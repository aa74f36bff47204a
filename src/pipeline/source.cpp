#include "pipeline/source.hpp"

#include <arrow/type.h>

#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"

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

std::unique_ptr<Plan const> make_plan(Source const& source, std::shared_ptr<arrow::Schema> schema,
                                      Budget const& budget, Run& run) {
  Run::Timer const timer{run, "plan"};
  auto plan = source.plan(std::move(schema), budget, run);
  for (auto const& route : plan->routes()) run.report().add_route(route);
  return plan;
}

}  // namespace headrace
