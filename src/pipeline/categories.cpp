#include "pipeline/categories.hpp"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/chunked_array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <utility>
#include <vector>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/loader.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

namespace compute = arrow::compute;

/// The values that occur in a column. Those that a dictionary only lists do not count, or the
/// result would depend on how the rows were stored.
class DistinctValues {
 public:
  DistinctValues(std::string name, std::shared_ptr<arrow::Array> none, std::int64_t rows)
      : name_{std::move(name)}, found_{std::move(none)}, most_valid_{rows} {}

  void add(arrow::ArrayData const& column) {
    auto const entries = column.dictionary->length;
    auto const used = unwrap(arrow::AllocateEmptyBitmap(entries));
    auto const* indices = column.GetValues<std::int32_t>(1);
    auto* const bits = used->mutable_data();
    for (std::int64_t row = 0; row < column.length; ++row) {
      if (column.IsValid(row)) arrow::bit_util::SetBit(bits, indices[row]);
    }
    most_valid_ -= column.GetNullCount();
    found_.push_back(unwrap(compute::Filter(column.dictionary, arrow::BooleanArray{entries, used}))
                         .make_array());
    // Merging at each doubling keeps the whole work linear.
    unmerged_ += found_.back()->length();
    if (unmerged_ > found_.front()->length()) merge();
  }

  std::shared_ptr<arrow::Array> sorted() {
    merge();
    auto const& values = *found_.front();
    if (!values.ValidateFull().ok()) {
      throw DataError{text("column ", in_quotes(name_), " has values that are not UTF-8 text, ",
                           "which cannot name categories; drop it")};
    }
    return unwrap(compute::Take(values, *unwrap(compute::SortIndices(values))));
  }

 private:
  void merge() {
    found_ = {unwrap(compute::Unique(std::make_shared<arrow::ChunkedArray>(found_)))};
    unmerged_ = 0;
    // A float32 holds codes exactly up to here.
    constexpr std::int64_t most_codes = 1 << 24;
    constexpr std::int64_t always_allowed = 20;
    auto const count = found_.front()->length();
    if (count < most_codes && count <= always_allowed + most_valid_ / 2) return;
    throw UsageError{text("column ", in_quotes(name_), " has ", count,
                          " or more distinct values in ", most_valid_, " rows, ",
                          count < most_codes ? "so it is nearly unique" : "over XGBoost's limit",
                          ", and cannot be a category; leave it out with drop= or --drop")};
  }

  std::string name_;
  arrow::ArrayVector found_;
  std::int64_t unmerged_ = 0;
  std::int64_t most_valid_;
};

}  // namespace

Categories categorical_columns(Source const& source, ColumnNames const& columns) {
  Categories categories;
  for (auto const& name : columns) {
    auto const type = source.field(name, Form::matrix)->type();
    auto const values = plain_type(type);
    if (is_text(*values)) {
      categories[name] = unwrap(arrow::MakeEmptyArray(arrow::large_utf8()));
    } else if (type->id() == arrow::Type::DICTIONARY && arrow::is_integer(values->id())) {
      categories[name] = unwrap(arrow::MakeEmptyArray(values));
    }
  }
  return categories;
}

Categories find_categories(Source const& source, ColumnNames const& columns, Run& run) {
  auto categories = categorical_columns(source, columns);
  if (categories.empty()) return categories;
  start_arrow_compute();
  arrow::FieldVector fields;
  std::vector<DistinctValues> values;
  for (auto const& [name, none] : categories) {
    fields.push_back(arrow::field(name, arrow::dictionary(arrow::int32(), none->type())));
    values.emplace_back(name, none, source.num_rows());
  }
  auto const budget = run.budget();
  auto const plan = source.plan(arrow::schema(fields), budget, run);
  for_each_piece(*plan, budget, "Finding categories", run, [&](Piece const& piece, std::int64_t) {
    auto const arrays = piece.arrays(run);
    run.pool().parallel_for(std::ssize(values), [&](std::int64_t i) { values[i].add(*arrays[i]); });
  });
  for (std::size_t i = 0; i < values.size(); ++i)
    categories[fields[i]->name()] = values[i].sorted();
  return categories;
}

}  // namespace headrace
