#include "chat/token_source.hpp"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/host_plan.hpp"

namespace headrace::chat {
namespace {

/// Fills a row of a column. Padding counts as one more sample, so that none attends to it.
void expand(std::string_view column, std::span<Token const> tokens, std::span<std::int64_t> row,
            Token pad_id) {
  auto const padding = row.subspan(tokens.size());
  if (column == "input_ids") {
    std::ranges::transform(tokens, row.begin(), [](Token token) { return token & most_id; });
    std::ranges::fill(padding, pad_id);
  } else if (column == "labels") {
    std::ranges::transform(tokens, row.begin(), [](Token token) {
      return (token & trained) != 0 ? std::int64_t{token & most_id} : no_loss;
    });
    std::ranges::fill(padding, no_loss);
  } else if (column == "position_ids") {
    std::int64_t position = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      row[i] = position = (tokens[i] & starts_sample) != 0 ? 0 : position + 1;
    }
    std::iota(padding.begin(), padding.end(), 0);
  } else {
    std::ranges::fill(row, 1);
  }
}

std::shared_ptr<arrow::Buffer> allocate_numbers(std::int64_t count) {
  return unwrap(arrow::AllocateBuffer(count * 8));
}

class TokenSource final : public Source {
 public:
  TokenSource(TokenRows rows, PackSpec const& spec)
      : rows_{std::move(rows)},
        spec_{spec},
        names_{spec.packing ? ColumnNames{"input_ids", "labels", "position_ids"}
                            : ColumnNames{"input_ids", "attention_mask", "labels"}},
        type_{spec.packing
                  ? arrow::fixed_size_list(arrow::int64(), static_cast<int>(spec.sequence_len))
                  : arrow::large_list(arrow::int64())} {}

  [[nodiscard]] std::int64_t num_rows() const override { return std::ssize(rows_.offsets) - 1; }
  [[nodiscard]] std::vector<std::string> files() const override { return {}; }
  [[nodiscard]] ColumnNames const& column_names() const override { return names_; }
  [[nodiscard]] bool is_stored() const override { return true; }

  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    Form /*form*/) const override {
    if (std::ranges::find(names_, name) == names_.end()) throw_unknown_column(name, names_);
    return arrow::field(name, type_);
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    return text("column ", in_quotes(column), ", row ", row);
  }

  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    std::vector<std::int64_t> parts;
    for (auto const range : cut(part_tokens)) parts.push_back(range.size());
    return parts;
  }

  [[nodiscard]] std::int64_t varying_bytes(std::string const& /*column*/) const override {
    return 8 * length_of({0, num_rows()}) / std::max<std::int64_t>(num_rows(), 1);
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& /*run*/) const override {
    auto const token_bytes = 8 * schema->num_fields() + 4;
    auto ranges = cut(std::min(budget.fragment / token_bytes, part_tokens));
    std::vector<Fragment> fragments;
    for (auto const range : ranges) {
      auto const bytes = length_of(range) * token_bytes;
      fragments.push_back({range.size(), 4 * length_of(range), bytes, bytes});
    }
    auto read = [this, schema, ranges = std::move(ranges)](std::size_t fragment, Run&) {
      return read_rows(ranges[fragment], *schema);
    };
    return plan_host_fragments(schema, std::move(fragments), "tokens from the Store",
                               std::move(read), false);
  }

 private:
  static constexpr std::int64_t part_tokens = 1 << 18;

  /// With padding.
  [[nodiscard]] std::int64_t length_of(RowRange range) const {
    return spec_.packing ? range.size() * spec_.sequence_len
                         : rows_.offsets[range.end] - rows_.offsets[range.begin];
  }

  [[nodiscard]] std::vector<RowRange> cut(std::int64_t tokens) const {
    std::vector<RowRange> ranges;
    for (std::int64_t row = 0; row < num_rows(); ++row) {
      if (ranges.empty() || length_of(ranges.back()) >= tokens) ranges.push_back({row, row});
      ++ranges.back().end;
    }
    return ranges;
  }

  [[nodiscard]] std::vector<ColumnRows> read_rows(RowRange range,
                                                  arrow::Schema const& schema) const {
    auto const first = rows_.offsets[range.begin];
    std::vector<Token> tokens(rows_.offsets[range.end] - first);
    rows_.tokens.read(first * 4,
                      {reinterpret_cast<std::uint8_t*>(tokens.data()), tokens.size() * 4});
    auto const offsets = allocate_numbers(range.size() + 1);
    auto* const starts = offsets->mutable_data_as<std::int64_t>();
    for (auto i = 0; i <= range.size(); ++i) starts[i] = length_of({range.begin, range.begin + i});

    std::vector<ColumnRows> columns;
    for (auto const& field : schema.fields()) {
      auto const values = allocate_numbers(length_of(range));
      auto* const numbers = values->mutable_data_as<std::int64_t>();
      for (std::int64_t i = 0; i < range.size(); ++i) {
        auto const* const stored = &rows_.offsets[range.begin + i];
        expand(field->name(), std::span{tokens}.subspan(stored[0] - first, stored[1] - stored[0]),
               {numbers + starts[i], numbers + starts[i + 1]}, spec_.pad_id);
      }
      auto const lists = arrow::ArrayData::Make(
          type_, range.size(),
          spec_.packing ? arrow::BufferVector{nullptr} : arrow::BufferVector{nullptr, offsets},
          {arrow::ArrayData::Make(arrow::int64(), length_of(range), {nullptr, values}, 0)}, 0);
      columns.push_back(type_->Equals(field->type())
                            ? ColumnRows::of(lists, *type_)
                            : conform_rows({arrow::MakeArray(lists)}, field->type()));
    }
    return columns;
  }

  TokenRows rows_;
  PackSpec spec_;
  ColumnNames names_;
  std::shared_ptr<arrow::DataType> type_;
};

}  // namespace

std::shared_ptr<Source const> token_source(TokenRows rows, PackSpec const& spec) {
  return std::make_shared<TokenSource>(std::move(rows), spec);
}

}  // namespace headrace::chat
