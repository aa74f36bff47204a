#include "pipeline/filter.hpp"

#include <arrow/array.h>
#include <arrow/compute/api.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/status.hpp"
#include "pipeline/condition.hpp"
#include "pipeline/loader.hpp"
#include "pipeline/selection.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

namespace compute = arrow::compute;

using compute::Expression;

/// Makes a condition on rows into one on the bounds of parts, which holds for each part that may
/// have such a row. NaN is within no bounds, but it also fails each comparison that is used here.
class BoundsCondition {
 public:
  BoundsCondition(Source const& source, arrow::Schema const& schema) {
    for (auto const& field : schema.fields()) {
      auto const bounds = source.bounds(*field);
      if (!bounds.least) continue;
      numbers_[field->name()] = static_cast<int>(columns_.size());
      for (auto const& column : {bounds.least, bounds.greatest}) {
        fields_.push_back(arrow::field(std::to_string(columns_.size()), field->type()));
        columns_.push_back(column);
      }
    }
  }

  [[nodiscard]] std::shared_ptr<arrow::Buffer> possible_parts(Expression const& condition,
                                                              std::int64_t parts) const {
    auto const bounds = arrow::RecordBatch::Make(arrow::schema(fields_), parts, columns_);
    try {
      return evaluate(relax(condition), *bounds);
    } catch (UsageError const&) {
      // Bounds that cannot be compared rule nothing out.
      return evaluate(compute::literal(true), *bounds);
    }
  }

 private:
  [[nodiscard]] Expression relax(Expression const& condition) const {
    auto const* call = condition.call();
    if (call == nullptr) return compute::literal(true);
    auto const& name = call->function_name;
    auto const& arguments = call->arguments;
    if (name == "and_kleene" || name == "and") {
      return compute::and_(relax(arguments[0]), relax(arguments[1]));
    }
    if (name == "or_kleene" || name == "or") {
      return compute::or_(relax(arguments[0]), relax(arguments[1]));
    }
    auto const* reference = arguments.empty() ? nullptr : arguments[0].field_ref();
    if (reference == nullptr || !reference->IsName() || !numbers_.contains(*reference->name())) {
      return compute::literal(true);
    }
    auto const number = numbers_.at(*reference->name());
    if (name == "is_in") {
      return relax_membership(number,
                              static_cast<compute::SetLookupOptions const&>(*call->options));
    }
    if (arguments.size() != 2 || arguments[1].literal() == nullptr) return compute::literal(true);
    return relax_comparison(name, number, arguments[1], arguments[1]);
  }

  [[nodiscard]] Expression relax_membership(int number,
                                            compute::SetLookupOptions const& options) const {
    auto const& values = options.value_set;
    // Null and NaN can be members, and other types may be cast to the column's in any way.
    auto const& type = *fields_[number]->type();
    bool const comparable = arrow::is_integer(type.id()) ? arrow::is_integer(values.type()->id())
                                                         : is_text(type) && is_text(*values.type());
    auto const ends = compute::MinMax(values);
    if (!comparable || values.null_count() > 0 || !ends.ok()) return compute::literal(true);
    auto const& both = ends->scalar_as<arrow::StructScalar>().value;
    return relax_comparison("equal", number, compute::literal(both[0]), compute::literal(both[1]));
  }

  static Expression relax_comparison(std::string const& name, int number, Expression const& low,
                                     Expression const& high) {
    auto const least = compute::field_ref(std::to_string(number));
    auto const greatest = compute::field_ref(std::to_string(number + 1));
    auto possible = compute::literal(true);
    if (name == "less" || name == "less_equal") possible = compute::call(name, {least, high});
    if (name == "greater" || name == "greater_equal") {
      possible = compute::call(name, {greatest, low});
    }
    if (name == "equal") {
      possible =
          compute::and_(compute::less_equal(least, high), compute::greater_equal(greatest, low));
    }
    return compute::call("coalesce", {possible, compute::literal(true)});
  }

  std::map<std::string, int> numbers_;
  arrow::FieldVector fields_;
  arrow::ArrayVector columns_;
};

std::shared_ptr<arrow::Field> field_to_compare(Source const& source, std::string const& name) {
  std::shared_ptr<arrow::Field> field;
  try {
    field = source.field(name, Form::table);
  } catch (DataError const&) {
    // Integers in one file and floats in another still compare.
    field = source.field(name, Form::matrix);
  }
  return arrow::is_dictionary(field->type()->id()) ? field->WithType(plain_type(field->type()))
                                                   : field;
}

/// A bit for each row, set in the parts that may have a match.
std::shared_ptr<arrow::Buffer> candidate_rows(Source const& source, arrow::Schema const& schema,
                                              Expression const& condition) {
  auto const parts = source.parts();
  auto const possible =
      BoundsCondition{source, schema}.possible_parts(condition, std::ssize(parts));
  auto rows = unwrap(arrow::AllocateEmptyBitmap(source.num_rows()));
  std::int64_t first = 0;
  for (std::int64_t part = 0; part < std::ssize(parts); first += parts[part++]) {
    arrow::bit_util::SetBitsTo(rows->mutable_data(), first, parts[part],
                               arrow::bit_util::GetBit(possible->data(), part));
  }
  return rows;
}

}  // namespace

std::shared_ptr<Source const> filter_rows(std::shared_ptr<Source const> const& source,
                                          Expression const& given, Run& run) {
  arrow::FieldVector fields;
  for (auto const& name : columns_in(given)) fields.push_back(field_to_compare(*source, name));
  auto const schema = arrow::schema(fields);
  auto const condition = fit_values(given, *schema);
  evaluate(condition, *unwrap(arrow::RecordBatch::MakeEmpty(schema)));

  auto const candidates = select_rows(source, candidate_rows(*source, *schema, condition));
  auto const matches = unwrap(arrow::AllocateEmptyBitmap(candidates->num_rows()));
  auto budget = run.budget();
  budget.fragment_rows = ceil_div(budget.fragment, row_bytes(*schema));
  auto const plan = candidates->plan(schema, budget, run);
  for_each_piece(*plan, budget, "Filtering", run, [&](Piece const& piece, std::int64_t row) {
    auto const bits = evaluate(
        condition, *arrow::RecordBatch::Make(schema, piece.rows(), piece.decode(*schema, run)));
    arrow::internal::CopyBitmap(bits->data(), 0, piece.rows(), matches->mutable_data(), row);
  });
  return select_rows(candidates, matches);
}

}  // namespace headrace
