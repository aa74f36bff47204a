#include "sources/partitions.hpp"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/compute/api.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/condition.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

namespace compute = arrow::compute;

using Texts = std::vector<std::optional<std::string>>;

std::shared_ptr<arrow::Array> as_column(std::string const& key, Texts const& texts) {
  arrow::LargeStringBuilder builder;
  bool all_digits = true;
  for (auto const& value : texts) {
    if (!value || *value == "__HIVE_DEFAULT_PARTITION__") {
      check(builder.AppendNull());
      continue;
    }
    check(builder.Append(*value));
    all_digits = all_digits && value->find_first_not_of("-0123456789") == std::string::npos;
  }
  auto column = unwrap(builder.Finish());
  if (!column->ValidateFull().ok()) {
    throw DataError{text("a folder of the partition ", in_quotes(key), " is not named in UTF-8")};
  }
  start_arrow_compute();
  for (auto const& type : {arrow::int32(), arrow::int64()}) {
    if (auto integers = compute::Cast(*column, type); all_digits && integers.ok()) return *integers;
  }
  return column;
}

void add_conjuncts(compute::Expression const& condition, std::vector<compute::Expression>& all) {
  auto const* call = condition.call();
  if (call == nullptr || (call->function_name != "and_kleene" && call->function_name != "and")) {
    all.push_back(condition);
    return;
  }
  for (auto const& argument : call->arguments) add_conjuncts(argument, all);
}

}  // namespace

PartitionedFiles PartitionedFiles::of(Listing listing) {
  ColumnNames keys;
  std::map<std::string, Texts> texts;
  for (std::size_t i = 0; i < listing.files.size(); ++i) {
    std::filesystem::path const below{listing.files[i].name.substr(listing.root.size())};
    for (auto const& part : below.parent_path()) {
      auto const folder = part.string();
      auto const equals = folder.find('=');
      if (equals == 0 || equals == std::string::npos) continue;
      auto const key = arrow::util::UriUnescape(folder.substr(0, equals));
      auto const [column, added] = texts.try_emplace(key, listing.files.size());
      if (added) keys.push_back(key);
      column->second[i] = arrow::util::UriUnescape(folder.substr(equals + 1));
    }
  }
  PartitionedFiles partitioned;
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (auto const& key : keys) {
    auto const& column = *columns.emplace_back(as_column(key, texts[key]));
    fields.push_back(arrow::field(key, column.type()));
    partitioned.in_every_path.push_back(
        std::ranges::count(texts[key], std::optional<std::string>{}) == 0);
  }
  partitioned.values =
      arrow::RecordBatch::Make(arrow::schema(fields), std::ssize(listing.files), columns);
  partitioned.files = std::move(listing.files);
  return partitioned;
}

std::optional<compute::Expression> PartitionedFiles::prune(compute::Expression const& condition) {
  auto const is_key = [this](std::string const& name) {
    auto const index = values->schema()->GetFieldIndex(name);
    return index >= 0 && in_every_path[index];
  };
  std::vector<compute::Expression> for_rows;
  add_conjuncts(condition, for_rows);
  std::vector<compute::Expression> for_files;
  std::erase_if(for_rows, [&](auto const& part) {
    if (!std::ranges::all_of(columns_in(part), is_key)) return false;
    // One that does not fit the folders' type may fit that of the files' own column.
    auto const fitted = fit_values(part, *values->schema());
    if (!fitted.Bind(*values->schema()).ok()) return false;
    for_files.push_back(fitted);
    return true;
  });

  auto const kept = evaluate(compute::and_(for_files), *values);
  arrow::BooleanArray const mask{values->num_rows(), kept};
  if (mask.true_count() == 0) {
    arrow::bit_util::SetBit(kept->mutable_data(), 0);
    for_rows.push_back(compute::literal(false));
  }
  std::int64_t number = 0;
  std::erase_if(files, [&](auto const&) { return !mask.Value(number++); });
  values = unwrap(compute::Filter(values, mask)).record_batch();
  if (for_rows.empty()) return std::nullopt;
  return compute::and_(for_rows);
}

}  // namespace headrace
