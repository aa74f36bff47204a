#include "pipeline/condition.hpp"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/api.h>
#include <arrow/record_batch.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <set>

#include "core/status.hpp"
#include "core/text.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

namespace compute = arrow::compute;

using compute::Expression;

std::string const* column_of(arrow::FieldRef const& reference) {
  auto const* path = reference.nested_refs();
  return path != nullptr ? path->front().name() : reference.name();
}

bool has_zone(arrow::DataType const& type) {
  return type.id() == arrow::Type::TIMESTAMP &&
         !static_cast<arrow::TimestampType const&>(type).timezone().empty();
}

arrow::Result<arrow::Datum> as_column_type(arrow::Datum const& value, TypePointer const& type) {
  auto const& own = *value.type();
  bool const is_number = arrow::is_numeric(own.id());
  if (is_number && arrow::is_decimal(type->id())) {
    return compute::Cast(unwrap(compute::Cast(value, arrow::utf8())), type);
  }
  if ((is_number && arrow::is_integer(type->id())) || (has_zone(own) && has_zone(*type)) ||
      (is_text(own) && arrow::is_temporal(type->id())) ||
      (arrow::is_date(own.id()) && is_text(*type))) {
    return compute::Cast(value, type);
  }
  return arrow::Status::TypeError("Arrow is left to compare them");
}

}  // namespace

ColumnNames columns_in(Expression const& condition) {
  ColumnNames names;
  for (auto const& reference : compute::FieldsInExpression(condition)) {
    auto const* name = column_of(reference);
    if (name == nullptr) throw UsageError{"a filter takes columns by name, not by position"};
    if (std::ranges::find(names, *name) == names.end()) names.push_back(*name);
  }
  return names;
}

std::shared_ptr<arrow::Buffer> evaluate(Expression const& condition,
                                        arrow::RecordBatch const& rows) try {
  start_arrow_compute();
  auto const bound = unwrap(condition.Bind(*rows.schema()));
  if (bound.type()->id() != arrow::Type::BOOL) throw DataError{"it is not true or false"};
  auto const result = unwrap(compute::ExecuteScalarExpression(bound, compute::ExecBatch{rows}));
  auto const flags = result.is_scalar()
                         ? unwrap(arrow::MakeArrayFromScalar(*result.scalar(), rows.num_rows()))
                         : result.make_array();
  auto const& data = *flags->data();
  if (data.length == 0) return unwrap(arrow::AllocateEmptyBitmap(0));
  auto const& validity = data.buffers[data.buffers[0] ? 0 : 1];
  return unwrap(arrow::internal::BitmapAnd(arrow::default_memory_pool(), data.buffers[1]->data(),
                                           data.offset, validity->data(), data.offset, data.length,
                                           0));
} catch (DataError const& error) {
  throw UsageError{text("the filter ", condition.ToString(), " cannot be applied: ", error.what())};
}

Expression fit_values(Expression const& condition, arrow::Schema const& schema) {
  static std::set<std::string> const comparisons{"equal",      "not_equal", "less",
                                                 "less_equal", "greater",   "greater_equal"};
  if (condition.call() == nullptr) return condition;
  start_arrow_compute();
  auto call = *condition.call();
  auto& arguments = call.arguments;
  for (auto& argument : arguments) argument = fit_values(argument, schema);
  if (comparisons.contains(call.function_name) && arguments.size() == 2 &&
      arguments[0].field_ref() != nullptr && arguments[1].literal() != nullptr) {
    auto const field = arguments[0].field_ref()->GetOne(schema);
    auto const type = field.ok() ? (*field)->type() : arrow::null();
    auto const value = *arguments[1].literal();
    if (auto const fitted = as_column_type(value, type); fitted.ok()) {
      arguments[1] = compute::literal(*fitted);
    } else if (arrow::is_integer(type->id()) && arrow::is_floating(value.type()->id())) {
      arguments[0] =
          compute::call("cast", {arguments[0]}, compute::CastOptions::Unsafe(arrow::float64()));
    }
  }
  return compute::call(call.function_name, arguments, call.options);
}

}  // namespace headrace
