#include "pipeline/matrix_layout.hpp"

#include <arrow/array.h>
#include <arrow/type.h>

#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/loader.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

bool is_number_list(arrow::DataType const& type) {
  if (type.id() != arrow::Type::LARGE_LIST && type.id() != arrow::Type::FIXED_SIZE_LIST) {
    return false;
  }
  auto const element = type.field(0)->type()->id();
  return arrow::is_numeric(element) || element == arrow::Type::BOOL;
}

/// Spark and others store embeddings as lists of any length.
int first_list_length(Source const& source, std::shared_ptr<arrow::Field> const& field) {
  Run run{{}};
  auto budget = run.budget();
  budget.by_parts = true;
  auto const plan = source.plan(arrow::schema({field}), budget, run);
  Loader loader{*plan, 0, nullptr, [](std::int64_t) {}, run};
  while (auto const piece = loader.next()) {
    arrow::LargeListArray const lists{piece->arrays(run).front()};
    for (std::int64_t row = 0; row < lists.length(); ++row) {
      if (lists.IsValid(row)) return static_cast<int>(lists.value_length(row));
    }
  }
  throw DataError{text("column ", in_quotes(field->name()),
                       " has no list to tell how many columns it makes; drop it")};
}

int list_size(Source const& source, std::shared_ptr<arrow::Field> const& field) {
  auto const type = plain_type(field->type());
  if (type->id() == arrow::Type::FIXED_SIZE_LIST) {
    return static_cast<arrow::FixedSizeListType const&>(*type).list_size();
  }
  return source.list_length(field->name(),
                            [&] { return first_list_length(source, field->WithType(type)); });
}

bool can_hold(arrow::Array const& categories, TypePointer const& type) {
  auto const& values = *plain_type(type);
  // To pandas, a column that is all missing is floats.
  return values.id() == arrow::Type::NA || arrow::is_floating(values.id()) ||
         (is_text(*categories.type()) ? is_text(values) : arrow::is_numeric(values.id()));
}

/// New data may have values beyond the range of the categories' own type.
TypePointer widest_like(TypePointer const& type) {
  return arrow::is_integer(type->id()) && type->bit_width() < 64 ? arrow::int64() : type;
}

[[noreturn]] void throw_unfit(arrow::FieldVector const& unfit) {
  constexpr std::size_t most_listed = 20;
  std::string listed;
  for (std::size_t i = 0; i < std::min(unfit.size(), most_listed); ++i) {
    listed += text(i > 0 ? ", " : "", in_quotes(unfit[i]->name()), " (", *unfit[i]->type(), ")");
  }
  if (unfit.size() > most_listed) listed += text(" and ", unfit.size() - most_listed, " more");
  throw UsageError{text(
      "a matrix takes numbers, booleans, times and lists of numbers; drop or convert ", listed)};
}

void refuse_repeated_names(MatrixLayout const& layout) {
  std::unordered_set<std::string_view> seen;
  for (auto const& column : layout.columns) {
    if (seen.insert(column.name).second) continue;
    throw UsageError{text(in_quotes(column.name), " names both a column and an element of a list;",
                          " drop or rename one")};
  }
}

}  // namespace

MatrixLayout MatrixLayout::of(Source const& source, ColumnNames const& names, DType dtype,
                              Categories const& categories) {
  if (dtype != float32 && dtype != float64) throw UsageError{"a matrix is float32 or float64"};
  auto const number = dtype == float32 ? arrow::float32() : arrow::float64();
  auto fields = select_fields(source, names, Form::matrix)->fields();
  MatrixLayout layout;
  arrow::FieldVector unfit;
  for (int i = 0; i < std::ssize(fields); ++i) {
    auto const& name = names[i];
    auto const type = fields[i]->type();
    auto wanted = number;
    if (auto const known = categories.find(name); known != categories.end()) {
      if (!can_hold(*known->second, type)) {
        throw UsageError{text("column ", in_quotes(name), " is ", *type,
                              ", but its categories are ",
                              is_text(*known->second->type()) ? "text" : "integers",
                              "; for CSV, set its type with types= or --type")};
      }
      wanted = arrow::dictionary(arrow::int32(), widest_like(known->second->type()));
      layout.columns.push_back({.name = name, .source = i, .categories = known->second});
    } else if (is_number_list(*plain_type(type))) {
      auto const size = list_size(source, fields[i]);
      wanted = arrow::fixed_size_list(arrow::field("item", number, false), size);
      for (int element = 0; element < size; ++element) {
        layout.columns.push_back({name + "_" + std::to_string(element), i, element, nullptr});
      }
    } else {
      if (!is_matrix_type(*type)) unfit.push_back(fields[i]);
      layout.columns.push_back({.name = name, .source = i, .categories = nullptr});
    }
    fields[i] = fields[i]->WithType(wanted);
  }
  if (!unfit.empty()) throw_unfit(unfit);
  refuse_repeated_names(layout);
  layout.schema = arrow::schema(std::move(fields));
  return layout;
}

ColumnNames MatrixLayout::names() const {
  ColumnNames names;
  for (auto const& column : columns) names.push_back(column.name);
  return names;
}

std::string const& MatrixLayout::source_name(std::int64_t column) const {
  return schema->field(columns[column].source)->name();
}

MatrixLayout MatrixLayout::subset(std::span<int const> chosen) const {
  MatrixLayout layout;
  arrow::FieldVector fields;
  for (auto const number : chosen) {
    auto& column = layout.columns.emplace_back(columns[number]);
    auto const& field = schema->field(column.source);
    if (fields.empty() || fields.back() != field) fields.push_back(field);
    column.source = static_cast<int>(fields.size()) - 1;
  }
  layout.schema = arrow::schema(std::move(fields));
  return layout;
}

}  // namespace headrace
