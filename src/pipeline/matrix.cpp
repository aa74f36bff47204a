#include "pipeline/matrix.hpp"

#include <arrow/array.h>
#include <arrow/compute/api_scalar.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/status.hpp"
#include "pipeline/derived_plan.hpp"
#include "pipeline/loader.hpp"
#include "pipeline/memory_piece.hpp"
#include "table/arrow_buffer.hpp"
#include "table/conform.hpp"
#include "table/views.hpp"

namespace headrace {
namespace {

/// The code of each of a dictionary's values, and at least one.
std::vector<float> find_codes(std::shared_ptr<arrow::ArrayData> const& dictionary,
                              std::shared_ptr<arrow::Array> const& categories) {
  start_arrow_compute();
  auto const places =
      unwrap(arrow::compute::IndexIn(dictionary, categories)).array_as<arrow::Int32Array>();
  std::vector codes(places->length() + 1, std::numeric_limits<float>::quiet_NaN());
  for (std::int64_t i = 0; i < places->length(); ++i) {
    if (places->IsValid(i)) codes[i] = static_cast<float>(places->Value(i));
  }
  return codes;
}

ColumnRows view_codes(std::shared_ptr<arrow::ArrayData> const& array, std::span<float const> codes,
                      Run& run) {
  auto const lookup = run.allocator().scratch_copy(codes, run.queue());
  return {
      .values = {.data = bytes_in(array->buffers[1]),
                 .stride = sizeof(std::int32_t),
                 .validity = validity_of(*array),
                 .lookup = lookup.data<float>(),
                 .scale = {},
                 .last_code = static_cast<std::uint32_t>(codes.size() - 1),
                 .scalar = Scalar::code},
      .array = nullptr,
      .owner = std::make_shared<std::pair<arrow::BufferVector, Buffer>>(array->buffers, lookup)};
}

ColumnRows view_element(std::shared_ptr<arrow::ArrayData> const& lists, int element) {
  auto const& values = *lists->child_data.front();
  auto view = view_of(values, *values.type).from_row(element);
  view.stride *= static_cast<arrow::FixedSizeListType const&>(*lists->type).list_size();
  view.validity = validity_of(*lists);
  view.first_bit = 0;
  return {.values = view, .array = nullptr, .owner = lists};
}

/// Plain columns are written by the source's piece, and codes and elements of lists from views.
class LayoutPiece final : public Piece {
 public:
  LayoutPiece(std::shared_ptr<Piece const> piece, std::vector<MatrixColumn> const& columns,
              Run& run)
      : piece_{std::move(piece)}, columns_{&columns} {
    auto const arrays = piece_->arrays(run);
    std::vector<std::vector<float>> codes(columns.size());
    run.pool().parallel_for(std::ssize(columns), [&](std::int64_t i) {
      if (!columns[i].categories) return;
      codes[i] = find_codes(arrays[columns[i].source]->dictionary, columns[i].categories);
    });
    std::vector<ColumnRows> views(columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      auto const& array = arrays[columns[i].source];
      if (columns[i].categories) views[i] = view_codes(array, codes[i], run);
      if (columns[i].element >= 0) views[i] = view_element(array, columns[i].element);
    }
    views_ = MemoryPiece::of(std::move(views), piece_->rows(), run);
  }

  [[nodiscard]] std::int64_t rows() const override { return piece_->rows(); }
  [[nodiscard]] std::int64_t bytes() const override { return piece_->bytes() + views_->bytes(); }

  void write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                    Run& run) const override {
    std::vector<std::int32_t> plain(target.columns, -1);
    std::vector<std::int32_t> viewed(target.columns, -1);
    for (int i = 0; i < target.columns; ++i) {
      auto const number = choice.empty() ? i : choice[i];
      if (auto const& column = (*columns_)[number]; column.is_plain()) {
        plain[i] = column.source;
      } else {
        viewed[i] = number;
      }
    }
    if (std::ranges::max(plain) >= 0) piece_->write_matrix(rows, target, plain, run);
    if (std::ranges::max(viewed) >= 0) views_->write_matrix(rows, target, viewed, run);
  }

  void write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const override {
    piece_->write_flat(targets, first_row, run);
  }

  [[nodiscard]] arrow::ArrayDataVector arrays(Run& run) const override {
    return piece_->arrays(run);
  }

 private:
  std::shared_ptr<Piece const> piece_;
  std::vector<MatrixColumn> const* columns_;
  std::shared_ptr<Piece const> views_;
};

}  // namespace

std::unique_ptr<Plan const> plan_matrix(Source const& source, MatrixLayout const& layout,
                                        Budget const& budget, Run& run) {
  auto plan = make_plan(source, layout.schema, budget, run);
  bool const all_plain = std::ranges::all_of(layout.columns, &MatrixColumn::is_plain) &&
                         layout.width() == layout.schema->num_fields();
  if (all_plain || layout.columns.empty()) return plan;
  std::vector<Derivation> derivations;
  for (auto const& fragment : plan->fragments()) {
    derivations.push_back({.from = derivations.size(), .fragment = fragment});
  }
  return derive_plan(std::move(plan), derivations,
                     [columns = layout.columns](auto piece, std::size_t, Run& own_run) {
                       return std::make_shared<LayoutPiece>(std::move(piece), columns, own_run);
                     });
}

MatrixTarget row_major(void* values, std::int64_t columns, DType dtype) {
  return {.data = values,
          .value_bytes = dtype.bytes,
          .row_stride = columns,
          .column_stride = 1,
          .columns = static_cast<std::int32_t>(columns)};
}

Tensor load_matrix(Source const& source, MatrixLayout const& layout, DType dtype,
                   std::string_view task, Run& run) {
  auto const bytes = checked_bytes(source.num_rows(), layout.width() * dtype.bytes);
  auto const budget = run.budget({.outside = bytes});
  auto const plan = plan_matrix(source, layout, budget, run);
  auto const result = run.allocator().result(bytes);
  auto const target = row_major(result.data(), layout.width(), dtype);
  for_each_piece(*plan, budget, task, run, [&](Piece const& piece, std::int64_t row) {
    piece.write_matrix({.begin = 0, .end = piece.rows()}, target.from_row(row), {}, run);
  });
  return {.data = result.memory,
          .shape = {source.num_rows(), layout.width()},
          .dtype = dtype,
          .device = run.device()};
}

}  // namespace headrace
