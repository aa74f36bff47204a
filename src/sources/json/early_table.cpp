#include "sources/json/early_table.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>

namespace headrace::json {

TypePointer EarlyTable::type() const {
  std::scoped_lock const lock{mutex_};
  return type_;
}

void EarlyTable::retype(Shape const& shape, std::int64_t all_bytes) {
  if (gave_up_) return;
  arrow::FieldVector fields;
  auto const add = [&](int i) {
    if (i >= 0) fields.push_back(shape.members[i].field(shape.keys[i], nested_as_text_));
  };
  for (auto const& name : columns_.value_or(ColumnNames{})) add(shape.keys.find(name));
  for (int i = 0; !columns_ && i < shape.keys.size(); ++i) add(i);
  auto const type = arrow::struct_(fields);
  if (type_ && type_->Equals(*type, true)) return;

  repeated_bytes_ += bytes_;
  gave_up_ = repeated_bytes_ > all_bytes / 16;
  {
    std::scoped_lock const lock{copying_, mutex_};
    type_ = gave_up_ ? nullptr : type;
    copies_.clear();
    rows_.reset();
  }
  if (gave_up_) return;
  rows_.emplace(type);
  for (auto const& [file, block] : blocks_) decode(*file, file->blocks[block]);
}

void EarlyTable::append(JsonFile const& file, Draft const& draft) {
  if (gave_up_) return;
  auto const& block = file.blocks.back();
  blocks_.emplace_back(&file, file.blocks.size() - 1);
  bytes_ += block.end - block.begin;
  if (!rows_) return;
  if (draft && draft->type == type_) return add(*draft);
  decode(file, block);
}

void EarlyTable::decode(JsonFile const& file, Block const& block) {
  if (!rows_) return;
  Builder builder{*arrow::field("", type_)};
  decode_blocks(parser_, file, {&block, 1}, {0, block.rows}, builder);
  add(*builder.finish());
}

void EarlyTable::add(arrow::ArrayData const& records) {
  constexpr std::size_t most_left = 64;
  std::vector<PendingCopy> left;
  if (rows_) rows_->append(records, left);
  std::unique_lock lock{mutex_};
  copies_.insert(copies_.end(), left.begin(), left.end());
  if (copies_.size() <= most_left) return;
  lock.unlock();
  help();
}

void EarlyTable::help(bool finishes) {
  // As many as fill a huge page, which two threads would each clear.
  constexpr std::size_t at_once = 4;
  std::shared_lock const copying{copying_};
  while (true) {
    std::unique_lock lock{mutex_};
    if (copies_.size() < (finishes ? 1 : at_once)) return;
    auto const end = copies_.begin() + std::min(copies_.size(), at_once);
    std::vector const own(copies_.begin(), end);
    copies_.erase(copies_.begin(), end);
    lock.unlock();
    for (auto const& copy : own) copy();
  }
}

std::shared_ptr<arrow::ArrayData> EarlyTable::finish(Allocator& allocator) && {
  help(true);
  return rows_ ? std::move(*rows_).finish(allocator) : nullptr;
}

}  // namespace headrace::json
