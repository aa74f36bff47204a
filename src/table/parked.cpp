#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/text.hpp"
#include "headrace/store.hpp"
#include "table/arrow_buffer.hpp"
#include "table/stored_array.hpp"

namespace headrace {
namespace {

/// Smaller results share their memory with others.
constexpr std::int64_t worth_moving = 2 << 20;

std::shared_ptr<Holding> hold_result(Device device, Options const& options) {
  return std::make_shared<Holding>(Keeping::result, device, Ceilings::of(options));
}

/// The part of one allocation that a table's buffers lie in.
struct Stretch {
  std::uint8_t* begin = nullptr;
  std::uint8_t* end = nullptr;
  std::shared_ptr<StoredBlock> block;
};

using Stretches = std::map<std::shared_ptr<void>, Stretch, std::owner_less<>>;

Stretches find_stretches(arrow::ArrayDataVector const& arrays) {
  Stretches stretches;
  for (auto const& array : arrays) {
    BufferSlots slots;
    auto const clone = clone_tree(*array, slots);
    for (auto const* slot : slots) {
      auto const buffer = own_buffer_in(**slot);
      if (!buffer.memory) continue;
      auto& stretch =
          stretches.try_emplace(buffer.memory, buffer.data(), buffer.data()).first->second;
      stretch.begin = std::min(stretch.begin, buffer.data());
      stretch.end = std::max(stretch.end, buffer.data() + buffer.size);
    }
  }
  return stretches;
}

Buffer lend_extent(StoredArray::Extent const& extent) {
  return Buffer{.memory = extent.block->lend()}.slice(extent.range.offset, extent.range.size);
}

}  // namespace

struct ParkedTable::Columns : std::vector<StoredArray> {};

ParkedTable::ParkedTable(Table const& table, Options const& options)
    : schema_{table.batch->schema()}, rows_{table.num_rows()}, device_{table.device} {
  auto const holding = hold_result(device_, options);
  auto stretches = find_stretches(table.batch->column_data());
  for (auto& [owner, stretch] : stretches) {
    Buffer const all{.memory = {owner, stretch.begin}, .size = stretch.end - stretch.begin};
    if (all.size >= worth_moving) stretch.block = StoredBlock::adopt(holding, all);
  }
  auto const place = [&](arrow::Buffer const& buffer) -> StoredArray::Extent {
    auto const own = own_buffer_in(buffer);
    if (!own.memory) return {};
    auto const& stretch = stretches.at(own.memory);
    return {stretch.block, {.offset = own.data() - stretch.begin, .size = own.size}};
  };
  auto columns = std::make_shared<Columns>();
  for (auto const& array : table.batch->column_data()) {
    columns->push_back(StoredArray::of(*array, place));
  }
  columns_ = std::move(columns);
}

Table ParkedTable::lend() const {
  arrow::ArrayDataVector arrays;
  for (auto const& column : *columns_) arrays.push_back(column.rebuild(device_, lend_extent));
  return {.batch = arrow::RecordBatch::Make(schema_, rows_, arrays, arrow_device_type(device_)),
          .device = device_};
}

Column ParkedTable::lend_column(std::string const& name) const {
  auto const index = schema_->GetFieldIndex(name);
  if (index < 0) throw_unknown_column(name, schema_->field_names());
  return {.field = schema_->field(index),
          .data = (*columns_)[index].rebuild(device_, lend_extent),
          .device = device_};
}

Table ParkedTable::to_host() const {
  if (!device_.is_cuda()) return lend();
  std::map<StoredBlock*, Buffer> copies;
  auto const copy_extent = [&](StoredArray::Extent const& extent) {
    auto& copy = copies[extent.block.get()];
    if (!copy.memory) copy = extent.block->copy_to_host();
    return copy.slice(extent.range.offset, extent.range.size);
  };
  arrow::ArrayDataVector arrays;
  for (auto const& column : *columns_) arrays.push_back(column.rebuild({}, copy_extent));
  // The small buffers are on the GPU still.
  return {.batch = arrow::RecordBatch::Make(schema_, rows_, copy_to_host(arrays, device_)),
          .device = {}};
}

ParkedTensor::ParkedTensor(Tensor tensor, Options const& options) : outline_{std::move(tensor)} {
  if (outline_.bytes() < worth_moving) return;
  block_ = StoredBlock::adopt(hold_result(outline_.device, options),
                              {.memory = std::move(outline_.data), .size = outline_.bytes()});
}

Tensor ParkedTensor::lend() const {
  auto tensor = outline_;
  if (block_) tensor.data = block_->lend();
  return tensor;
}

Tensor ParkedTensor::to_host() const {
  if (!block_ || !outline_.device.is_cuda()) return lend().to_host();
  return {.data = block_->copy_to_host().memory,
          .shape = outline_.shape,
          .dtype = outline_.dtype,
          .device = {}};
}

}  // namespace headrace
