#include "sources/csv/convert.hpp"

#include <arrow/array.h>
#include <arrow/builder.h>

#include "core/status.hpp"
#include "sources/csv/text_file.hpp"
#include "table/types.hpp"

namespace headrace::csv {
namespace {

struct Cells {
  arrow::csv::BlockParser const* parser;
  int column;
  std::int64_t rows;
  Spelling const* spelling;

  /// `parse` gives an optional value for a trimmed cell.
  template <class Builder, class Parse>
  [[nodiscard]] std::shared_ptr<arrow::Array> build(TypePointer const& type, Parse parse) const {
    Builder builder{type, arrow::default_memory_pool()};
    check(builder.Reserve(rows));
    for_cells(*parser, column, rows, [&](std::string_view cell) {
      cell = trim(cell);
      if (spelling->is_null(cell)) return builder.UnsafeAppendNull();
      auto const value = parse(cell);
      if (!value) throw DataError{"the file has changed since it was scanned; scan it again"};
      builder.UnsafeAppend(*value);
    });
    return unwrap(builder.Finish());
  }

  template <class Type>
  [[nodiscard]] std::shared_ptr<arrow::Array> numbers(Reading const& reading) const {
    return build<arrow::NumericBuilder<Type>>(reading.type, [&](std::string_view cell) {
      return parse_number<typename Type::c_type>(cell, reading.decimal);
    });
  }

  template <class Type>
  [[nodiscard]] std::shared_ptr<arrow::Array> instants(TypePointer const& type,
                                                       arrow::TimeUnit::type unit,
                                                       std::int64_t ticks_each) const {
    return build<arrow::NumericBuilder<Type>>(type, [&](std::string_view cell) {
      auto const instant = spelling->parse_instant(cell, unit);
      return instant ? std::optional<typename Type::c_type>{instant->ticks / ticks_each}
                     : std::nullopt;
    });
  }

  [[nodiscard]] std::shared_ptr<arrow::Array> texts(bool padded) const {
    arrow::LargeStringBuilder builder;
    check(builder.Reserve(rows));
    for_cells(*parser, column, rows, [&](std::string_view cell) {
      if (padded) cell = trim(cell);
      check(spelling->is_null(cell) ? builder.AppendNull() : builder.Append(cell));
    });
    return unwrap(builder.Finish());
  }
};

}  // namespace

std::shared_ptr<arrow::Array> convert(arrow::csv::BlockParser const& parser, int column,
                                      std::int64_t rows, Reading const& reading,
                                      Spelling const& spelling, bool padded) {
  Cells const cells{.parser = &parser, .column = column, .rows = rows, .spelling = &spelling};
  auto const& type = reading.type;
  switch (type->id()) {
    case arrow::Type::NA:
      return std::make_shared<arrow::NullArray>(rows);
    case arrow::Type::INT64:
      return cells.numbers<arrow::Int64Type>(reading);
    case arrow::Type::UINT64:
      return cells.numbers<arrow::UInt64Type>(reading);
    case arrow::Type::DOUBLE:
      return cells.numbers<arrow::DoubleType>(reading);
    case arrow::Type::BOOL:
      return cells.build<arrow::BooleanBuilder>(type, parse_boolean);
    case arrow::Type::TIME32:
      return cells.build<arrow::Time32Builder>(type, parse_time_of_day);
    case arrow::Type::DATE32:
      return cells.instants<arrow::Date32Type>(type, arrow::TimeUnit::SECOND, seconds_a_day);
    case arrow::Type::TIMESTAMP:
      return cells.instants<arrow::TimestampType>(
          type, static_cast<arrow::TimestampType const&>(*type).unit(), 1);
    default:
      return cells.texts(padded);
  }
}

}  // namespace headrace::csv
