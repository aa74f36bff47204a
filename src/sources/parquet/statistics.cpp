#include "sources/parquet/statistics.hpp"

#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include "table/types.hpp"

namespace headrace::pq {
namespace {

/// Those for which Arrow is known to read statistics as it reads values.
bool has_usable_order(arrow::DataType const& type) {
  auto const id = type.id();
  return arrow::is_integer(id) || id == arrow::Type::FLOAT || id == arrow::Type::DOUBLE ||
         id == arrow::Type::DATE32 || id == arrow::Type::TIMESTAMP || is_text(type) ||
         arrow::is_decimal(id);
}

std::pair<ScalarPointer, ScalarPointer> stored_bounds(Footer const& footer, int row_group,
                                                      arrow::Field const& field) try {
  auto const* column = footer.columns->find(field.name());
  if (column == nullptr) {
    auto const value = footer.partition_value(field.name());
    return {value, value};
  }
  if (!has_usable_order(*plain_type(column->field->type()))) return {};
  auto const statistics =
      footer.metadata->RowGroup(row_group)->ColumnChunk(column->leaves.front())->statistics();
  std::pair<ScalarPointer, ScalarPointer> bounds;
  if (!statistics || !statistics->HasMinMax() ||
      !parquet::arrow::StatisticsAsScalars(*statistics, &bounds.first, &bounds.second).ok()) {
    return {};
  }
  // Old writers let a NaN spoil both.
  bool const spoilt =
      arrow::is_floating(bounds.first->type->id()) &&
      (!bounds.first->Equals(*bounds.first) || !bounds.second->Equals(*bounds.second));
  return spoilt ? decltype(bounds){} : bounds;
} catch (parquet::ParquetException const&) {
  return {};
}

}  // namespace

std::pair<ScalarPointer, ScalarPointer> group_bounds(Footer const& footer, int row_group,
                                                     arrow::Field const& field) {
  auto const as_wanted = [&](ScalarPointer const& value) {
    if (value) {
      if (auto const cast = arrow::compute::Cast(value, field.type()); cast.ok()) {
        return cast->scalar();
      }
    }
    return arrow::MakeNullScalar(field.type());
  };
  auto const [least, greatest] = stored_bounds(footer, row_group, field);
  return {as_wanted(least), as_wanted(greatest)};
}

}  // namespace headrace::pq
