#include "table/table_builder.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <utility>

#include "core/bits.hpp"
#include "core/status.hpp"
#include "core/text.hpp"
#include "table/arrow_buffer.hpp"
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

TableBuilder::TableBuilder(std::shared_ptr<arrow::Schema> schema, std::int64_t rows,
                           Allocator& allocator, Queue queue)
    : schema_{std::move(schema)},
      rows_{rows},
      allocator_{&allocator},
      queue_{std::move(queue)},
      parts_(schema_->num_fields()) {
  std::vector<ColumnTarget> targets(parts_.size());
  // Bitmaps lie apart from the values, so that one fill clears them all.
  BlockLayout bitmaps;
  BlockLayout numbers;
  std::vector<std::pair<std::int64_t, std::int64_t>> offsets(parts_.size());
  for (int i = 0; i < schema_->num_fields(); ++i) {
    auto const& field = *schema_->field(i);
    auto const layout = targets[i].layout = layout_of(*field.type());
    if (layout == Layout::none) continue;
    parts_[i].values.size = layout == Layout::bits
                                ? bitmap_bytes(rows)
                                : checked_bytes(rows, field.type()->byte_width());
    offsets[i] = {(layout == Layout::bits ? bitmaps : numbers).add(parts_[i].values.size),
                  field.nullable() ? bitmaps.add(bitmap_bytes(rows)) : -1};
  }

  auto const block = allocator.result(bitmaps.bytes() + numbers.bytes());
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
  targets_ = allocator.scratch_copy<ColumnTarget>(targets, queue_);
}

void TableBuilder::append(int column, arrow::ArrayVector const& arrays) {
  auto& all = parts_[column].host_arrays;
  all.insert(all.end(), arrays.begin(), arrays.end());
}

std::shared_ptr<arrow::ArrayData> TableBuilder::join_host_arrays(int column) {
  auto const& field = *schema_->field(column);
  auto const arrays = std::move(parts_[column].host_arrays);
  if (arrays.empty()) return unwrap(arrow::MakeEmptyArray(field.type()))->data();
  if (arrays.size() == 1) return arrays.front()->data();
  try {
    return unwrap(arrow::Concatenate(arrays))->data();
  } catch (DataError const& error) {
    throw DataError{text("column ", in_quotes(field.name()), ": ", error.what())};
  }
}

Table TableBuilder::finish(ThreadPool& pool) {
  auto const device = queue_.device();
  std::vector<ColumnTarget> targets(parts_.size());
  queue_.read(targets.data(), targets_.data(), targets_.size);

  arrow::ArrayDataVector columns(parts_.size());
  std::vector<int> from_host;
  for (int i = 0; i < schema_->num_fields(); ++i) {
    if (targets[i].layout == Layout::none) {
      from_host.push_back(i);
      continue;
    }
    auto const nulls = static_cast<std::int64_t>(targets[i].null_count);
    columns[i] =
        arrow::ArrayData::Make(schema_->field(i)->type(), rows_,
                               {nulls > 0 ? as_arrow_buffer(parts_[i].validity, device) : nullptr,
                                as_arrow_buffer(parts_[i].values, device)},
                               nulls);
  }

  arrow::ArrayDataVector joined(from_host.size());
  pool.parallel_for(std::ssize(joined),
                    [&](std::int64_t i) { joined[i] = join_host_arrays(from_host[i]); });
  if (device.is_cuda()) joined = copy_arrays(joined, Device{}, device, *allocator_, pool);
  for (std::size_t i = 0; i < joined.size(); ++i) columns[from_host[i]] = joined[i];

  return {.batch = arrow::RecordBatch::Make(schema_, rows_, std::move(columns),
                                            device.is_cuda() ? arrow::DeviceAllocationType::kCUDA
                                                             : arrow::DeviceAllocationType::kCPU),
          .device = device};
}

}  // namespace headrace
