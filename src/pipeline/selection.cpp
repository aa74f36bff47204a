#include "pipeline/selection.hpp"

#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "pipeline/derived_plan.hpp"
#include "pipeline/memory_piece.hpp"
#include "table/gather.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

class SelectedRows final : public Source {
 public:
  SelectedRows(std::shared_ptr<Source const> source, std::shared_ptr<arrow::Buffer> bitmap)
      : source_{std::move(source)},
        bitmap_{std::move(bitmap)},
        rows_{count(0, source_->num_rows())} {}

  [[nodiscard]] std::int64_t num_rows() const override { return rows_; }
  [[nodiscard]] std::vector<std::string> files() const override { return source_->files(); }
  [[nodiscard]] Skipped skipped() const override { return source_->skipped(); }
  [[nodiscard]] ColumnNames const& column_names() const override { return source_->column_names(); }

  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    Form form) const override {
    return source_->field(name, form);
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    arrow::internal::SetBitRunReader runs{bitmap_->data(), 0, source_->num_rows()};
    auto run = runs.NextRun();
    for (; row >= run.length; run = runs.NextRun()) row -= run.length;
    return source_->locate(column, run.position + row);
  }

  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    auto parts = source_->parts();
    std::int64_t first = 0;
    for (auto& rows : parts) first += std::exchange(rows, count(first, rows));
    return parts;
  }

  [[nodiscard]] Bounds bounds(arrow::Field const& field) const override {
    return source_->bounds(field);
  }

  [[nodiscard]] bool is_stored() const override { return source_->is_stored(); }
  [[nodiscard]] bool is_light() const override { return source_->is_light(); }
  [[nodiscard]] std::int64_t varying_bytes(std::string const& column) const override {
    return source_->varying_bytes(column);
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& run) const override {
    // A fragment is decoded whole, and its chosen rows are copied from that.
    auto const decoded = decoded_row_bytes(*source_, *schema) + std::int64_t{sizeof(std::int64_t)};
    auto narrower = budget;
    narrower.fragment = ceil_div<std::int64_t>(budget.fragment, 2);
    narrower.fragment_rows = std::min(budget.fragment_rows, ceil_div(narrower.fragment, decoded));
    auto plan = source_->plan(schema, narrower, run);

    auto const starts = fragment_starts(*plan);
    std::vector<Derivation> derivations;
    std::vector<std::int64_t> first_rows;
    for (std::size_t i = 0; i < plan->fragments().size(); ++i) {
      auto fragment = plan->fragments()[i];
      auto const rows = count(starts[i], fragment.rows);
      if (rows == 0) continue;
      if (rows < fragment.rows) fragment.piece_bytes = rows * decoded;
      fragment.rows = rows;
      derivations.push_back({.from = i, .fragment = fragment});
      first_rows.push_back(starts[i]);
    }
    return derive_plan(std::move(plan), derivations,
                       [this, schema, first_rows](auto piece, std::size_t fragment, Run& own_run) {
                         return thin_out(std::move(piece), first_rows[fragment], *schema, own_run);
                       });
  }

 private:
  [[nodiscard]] std::int64_t count(std::int64_t first, std::int64_t rows) const {
    return arrow::internal::CountSetBits(bitmap_->data(), first, rows);
  }

  std::shared_ptr<Piece const> thin_out(std::shared_ptr<Piece const> piece, std::int64_t first,
                                        arrow::Schema const& schema, Run& run) const {
    auto const chosen = count(first, piece->rows());
    if (chosen == piece->rows()) return piece;
    auto const work = run.for_scratch();
    auto const rows =
        list_set_rows(bitmap_->data(), {.begin = first, .end = first + piece->rows()}, work);
    return MemoryPiece::of(gather(piece->decode(schema, run), Rows::in(rows), work), chosen, run);
  }

  std::shared_ptr<Source const> source_;
  std::shared_ptr<arrow::Buffer> bitmap_;
  std::int64_t rows_;
};

}  // namespace

std::shared_ptr<Source const> select_rows(std::shared_ptr<Source const> source,
                                          std::shared_ptr<arrow::Buffer> bitmap) {
  auto selected = std::make_shared<SelectedRows>(source, std::move(bitmap));
  if (selected->num_rows() == source->num_rows()) return source;
  return selected;
}

}  // namespace headrace
