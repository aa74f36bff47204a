#include "batches/window.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "headrace/error.hpp"
#include "pipeline/matrix.hpp"
#include "table/types.hpp"

namespace headrace {

using Shape = BatchOutput::Shape;

namespace {

/// The size of a table's row is a guess, and a slab that is too small only costs another.
std::int64_t slab_bytes(OutputLayout const& layout, std::int64_t rows) {
  auto const bytes = checked_bytes(rows, layout.row_bytes);
  return layout.output.shape == Shape::table ? std::min<std::int64_t>(bytes, 256 << 20) : bytes;
}

}  // namespace

OutputLayout::OutputLayout(BatchOutput wanted) : output{std::move(wanted)} {
  if (output.shape == Shape::vector && output.columns.size() != 1) {
    throw UsageError{"a vector is made of one column"};
  }
  if (output.shape == Shape::matrix) {
    matrix = MatrixLayout::of(output.data.source(), output.columns, output.dtype);
    schema = matrix.schema;
  } else {
    schema = output.data.schema(output.columns);
  }
  if (output.shape == Shape::vector) {
    schema = arrow::schema({schema->field(0)->WithType(plain_type(schema->field(0)->type()))});
  }
  row_bytes = headrace::row_bytes(*schema);
}

Window::Window(OutputLayout const& layout, std::span<RowRange const> ranges, std::int64_t draw_rows,
               Budget const& budget, Loader::Pulse pulse, Run& run)
    : layout_{&layout},
      run_{&run},
      reader_{layout.output.shape == Shape::matrix
                  ? plan_matrix(layout.output.data.source(), layout.matrix, budget, run)
                  : make_plan(layout.output.data.source(), layout.schema, budget, run),
              ranges, budget.window, std::move(pulse), run},
      lender_{run.device(), slab_bytes(layout, draw_rows)} {}

void Window::refill(std::int64_t rows) {
  Run::Timer const timer{*run_, "decode"};
  if (layout_->output.shape != Shape::matrix) {
    columns_.clear();
    columns_ = reader_.read_columns(rows, layout_->schema);
    return;
  }
  if (auto const bytes = checked_bytes(rows, layout_->row_bytes); matrix_.size < bytes) {
    matrix_ = {};
    matrix_ = run_->allocator().scratch(bytes);
  }
  reader_.read_matrix(rows,
                      row_major(matrix_.data(), layout_->matrix.width(), layout_->output.dtype));
}

Tensor Window::draw_tensor(Rows chosen, Workspace const& work) {
  if (layout_->output.shape == Shape::vector) {
    return Column{.field = layout_->schema->field(0),
                  .data = gather(columns_, chosen, work).front(),
                  .device = work.device()}
        .as_tensor();
  }
  auto const dtype = layout_->output.dtype;
  auto const width = layout_->matrix.width();
  auto const values = work.output(chosen.count * width * dtype.bytes);
  ops::ValueLane const lane{
      .from = matrix_.data(), .to = values.data(), .width = width * dtype.bytes};
  work.run_async(ops::GatherWide{.lane = lane, .rows = chosen.numbers}, chosen.count);
  work.queue.synchronize();
  return {.data = values.memory,
          .shape = {chosen.count, width},
          .dtype = dtype,
          .device = work.device()};
}

void Window::draw(Rows chosen, std::span<std::int64_t const> sizes, std::span<Step> steps) {
  Run::Timer const timer{*run_, "draw batches"};
  auto work = run_->for_scratch();
  work.output = [this](std::int64_t bytes) { return lender_.allocate(bytes); };
  if (layout_->output.shape == Shape::table) {
    for (std::size_t i = 0; i < sizes.size(); chosen.numbers += sizes[i++]) {
      chosen.count = sizes[i];
      steps[i].emplace_back(
          make_table(layout_->schema, sizes[i], gather(columns_, chosen, work), work));
    }
    return;
  }
  auto const all = draw_tensor(chosen, work);
  auto* next = static_cast<std::uint8_t*>(all.data.get());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    auto batch = all;
    batch.shape[0] = sizes[i];
    batch.data = {all.data, next};
    next += batch.bytes();
    steps[i].emplace_back(std::move(batch));
  }
}

}  // namespace headrace
