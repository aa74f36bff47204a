#include "table/table_builder.hpp"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "core/bits.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"
#include "table/arrow_buffer.hpp"
#include "table/gather.hpp"
#include "table/join.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

Layout layout_of(arrow::DataType const& type) {
  if (!is_flat(type)) return Layout::none;
  if (type.id() == arrow::Type::FLOAT) return Layout::float32;
  if (type.id() == arrow::Type::DOUBLE) return Layout::float64;
  switch (type.bit_width()) {
    case 1:
      return Layout::bits;
    case 8:
      return Layout::int8;
    case 16:
      return Layout::int16;
    case 32:
      return Layout::int32;
    default:
      return Layout::int64;
  }
}

}  // namespace

FlatColumns::FlatColumns(arrow::FieldVector fields, std::int64_t rows, Workspace const& work)
    : fields_{std::move(fields)}, rows_{rows}, queue_{work.queue}, parts_(fields_.size()) {
  std::vector<ColumnTarget> targets(parts_.size());
  // Bitmaps lie apart from the values, so that one fill clears them all.
  BlockLayout bitmaps;
  BlockLayout numbers;
  std::vector<std::pair<std::int64_t, std::int64_t>> offsets(parts_.size());
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    auto const& field = *fields_[i];
    auto const layout = targets[i].layout = layout_of(*field.type());
    if (layout == Layout::none) continue;
    parts_[i].values.size = layout == Layout::bits
                                ? bitmap_bytes(rows)
                                : checked_bytes(rows, field.type()->byte_width());
    offsets[i] = {(layout == Layout::bits ? bitmaps : numbers).add(parts_[i].values.size),
                  field.nullable() ? bitmaps.add(bitmap_bytes(rows)) : -1};
  }

  auto const block = work.output(bitmaps.bytes() + numbers.bytes());
  queue_.fill_async(block.data(), 0, bitmaps.bytes());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (targets[i].layout == Layout::none) continue;
    auto const [values_at, validity_at] = offsets[i];
    auto const base = targets[i].layout == Layout::bits ? 0 : bitmaps.bytes();
    parts_[i].values = block.slice(base + values_at, parts_[i].values.size);
    if (validity_at >= 0) parts_[i].validity = block.slice(validity_at, bitmap_bytes(rows));
    targets[i].values = parts_[i].values.data();
    targets[i].validity = parts_[i].validity.data<std::uint32_t>();
  }
  targets_ = work.allocator->scratch_copy<ColumnTarget>(targets, queue_);
}

arrow::ArrayDataVector FlatColumns::finish() const {
  auto const device = queue_.device();
  std::vector<ColumnTarget> targets(parts_.size());
  queue_.read(targets.data(), targets_.data(), targets_.size);
  arrow::ArrayDataVector columns(parts_.size());
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (targets[i].layout == Layout::none) continue;
    auto const nulls = static_cast<std::int64_t>(targets[i].null_count);
    columns[i] =
        arrow::ArrayData::Make(fields_[i]->type(), rows_,
                               {nulls > 0 ? as_arrow_buffer(parts_[i].validity, device) : nullptr,
                                as_arrow_buffer(parts_[i].values, device)},
                               nulls);
  }
  return columns;
}

TableBuilder::TableBuilder(std::shared_ptr<arrow::Schema> schema, std::int64_t rows, Workspace work,
                           bool grow)
    : schema_{std::move(schema)},
      work_{std::move(work)},
      flat_{schema_->fields(), rows, work_},
      parts_(schema_->num_fields()) {
  for (int i = 0; grow && i < schema_->num_fields(); ++i) {
    auto const& type = schema_->field(i)->type();
    if (!is_flat(*type) && GrowingArray::takes(*type)) growing_.emplace(i, type);
  }
}

void TableBuilder::append(arrow::ArrayDataVector const& arrays) {
  std::vector<PendingCopy> copies;
  for (int i = 0; i < std::ssize(arrays); ++i) {
    if (auto const growing = growing_.find(i); growing != growing_.end()) {
      growing->second.append(*arrays[i], copies);
    } else if (arrays[i]) {
      parts_[i].push_back(arrays[i]);
    }
  }
  work_.pool->parallel_for(std::ssize(copies), [&](std::int64_t i) { copies[i](); });
}

arrow::ArrayDataVector TableBuilder::finish() {
  auto columns = flat_.finish();
  for (auto& [i, array] : growing_) columns[i] = std::move(array).finish(*work_.allocator);
  for (int i = 0; i < schema_->num_fields(); ++i) {
    if (columns[i]) continue;
    auto const& field = *schema_->field(i);
    try {
      columns[i] = join(field.type(), std::exchange(parts_[i], {}), work_);
    } catch (DataError const& error) {
      throw DataError{text("column ", in_quotes(field.name()), ": ", error.what())};
    }
  }
  return columns;
}

Table make_table(std::shared_ptr<arrow::Schema> schema, std::int64_t rows,
                 arrow::ArrayDataVector columns, Workspace const& work) {
  auto const device = work.device();
  columns = move_host_types(std::move(columns), {}, device, *work.pool);
  return {.batch = arrow::RecordBatch::Make(std::move(schema), rows, std::move(columns),
                                            device.is_cuda() ? arrow::DeviceAllocationType::kCUDA
                                                             : arrow::DeviceAllocationType::kCPU),
          .device = device};
}

}  // namespace headrace
