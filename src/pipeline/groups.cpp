#include "pipeline/groups.hpp"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/run.hpp"
#include "table/conform.hpp"

namespace headrace {

Groups Groups::by(Dataset const& data, std::string const& column, Options const& options) {
  auto values = arrow::MakeArray(data.to_table({column}, on_host(options)).column(column).data);
  if (auto const* encoded = dynamic_cast<arrow::DictionaryArray const*>(values.get())) {
    values = std::shared_ptr{encoded->indices()};
  }
  start_arrow_compute();
  auto const numbered = arrow::compute::DictionaryEncode(
      values, arrow::compute::DictionaryEncodeOptions{
                  arrow::compute::DictionaryEncodeOptions::NullEncodingBehavior::ENCODE});
  if (!numbered.ok()) {
    throw UsageError{text("rows cannot be grouped by column ", in_quotes(column), ", which is ",
                          *values->type(), ": ", numbered.status().message())};
  }
  auto const& numbers = *numbered->array();
  Groups groups;
  groups.of_row.assign(numbers.GetValues<std::int32_t>(1),
                       numbers.GetValues<std::int32_t>(1) + numbers.length);
  groups.sizes.resize(numbers.dictionary->length);
  for (auto const group : groups.of_row) ++groups.sizes[group];
  if (values->null_count() > 0) {
    for (groups.first_null_row = 0; values->IsValid(groups.first_null_row);)
      ++groups.first_null_row;
  }
  return groups;
}

}  // namespace headrace
