#include "table/growing_array.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>
#include <utility>

#include "core/bits.hpp"
#include "table/arrow_buffer.hpp"

namespace headrace {
namespace {

using arrow::Type;

bool has_offsets(Type::type id) {
  return id == Type::LARGE_LIST || arrow::is_large_binary_like(id);
}

/// Without `bits` they are all set.
void append_bits(GrowingBuffer& bitmap, std::int64_t at, std::uint8_t const* bits,
                 std::int64_t count) {
  auto const more = bitmap_bytes(at + count) - bitmap.size();
  std::fill_n(bitmap.extend(more), more, 0);
  if (bits == nullptr) return arrow::bit_util::SetBitsTo(bitmap.data(), at, count, true);
  arrow::internal::CopyBitmap(bits, 0, count, bitmap.data(), at);
}

void append_bytes(GrowingBuffer& buffer, std::shared_ptr<arrow::Buffer> const& bytes,
                  std::int64_t size, std::vector<PendingCopy>& left) {
  constexpr std::int64_t worth_leaving = 16 << 10;
  constexpr std::int64_t step = 2 << 20;
  auto const start = buffer.size();
  auto* const to = buffer.extend(size);
  if (size < worth_leaving) {
    std::copy_n(bytes_in(bytes), size, to);
    return;
  }
  for (std::int64_t at = 0; at < size; at += step) {
    left.push_back({&buffer, start + at, arrow::SliceBuffer(bytes, at, std::min(step, size - at))});
  }
}

}  // namespace

void PendingCopy::operator()() const { to->write(at, from->span_as<std::uint8_t>()); }

bool GrowingArray::takes(arrow::DataType const& type) {
  return type.id() != Type::DICTIONARY && !stays_on_host(type);
}

GrowingArray::GrowingArray(TypePointer type) : type_{std::move(type)} {
  for (auto const& field : type_->fields()) children_.emplace_back(field->type());
  if (has_offsets(type_->id())) std::fill_n(offsets_.extend(8), 8, 0);
}

void GrowingArray::append(arrow::ArrayData const& part, std::vector<PendingCopy>& left) {
  auto const id = type_->id();
  if (part.length == 0) return;
  append_validity(part);
  if (id == Type::BOOL) {
    append_bits(values_, length_, bytes_in(part.buffers[1]), part.length);
  } else if (id == Type::LARGE_LIST) {
    append_offsets(part, children_.front().length_);
  } else if (has_offsets(id)) {
    append_offsets(part, values_.size());
    append_bytes(values_, part.buffers[2], part.GetValues<std::int64_t>(1)[part.length], left);
  } else if (type_->layout().buffers.size() > 1) {
    append_bytes(values_, part.buffers[1], part.length * type_->byte_width(), left);
  }
  for (std::size_t i = 0; i < children_.size(); ++i) children_[i].append(*part.child_data[i], left);
  length_ += part.length;
}

void GrowingArray::append_validity(arrow::ArrayData const& part) {
  auto const nulls_before = std::exchange(nulls_, nulls_ + part.GetNullCount());
  if (nulls_ == 0 || type_->id() == Type::NA) return;
  if (nulls_before == 0) append_bits(validity_, 0, nullptr, length_);
  append_bits(validity_, length_, validity_of(part), part.length);
}

void GrowingArray::append_offsets(arrow::ArrayData const& part, std::int64_t shift) {
  auto const* const ends = part.GetValues<std::int64_t>(1) + 1;
  std::transform(ends, ends + part.length,
                 reinterpret_cast<std::int64_t*>(offsets_.extend(part.length * 8)),
                 [shift](std::int64_t end) { return end + shift; });
}

std::shared_ptr<arrow::ArrayData> GrowingArray::finish(Allocator& allocator) && {
  auto const give = [&](GrowingBuffer& buffer) {
    return as_arrow_buffer(std::move(buffer).finish(allocator), {});
  };
  arrow::BufferVector buffers{validity_.size() > 0 ? give(validity_) : nullptr};
  if (has_offsets(type_->id())) buffers.push_back(give(offsets_));
  if (buffers.size() < type_->layout().buffers.size()) buffers.push_back(give(values_));
  auto array = arrow::ArrayData::Make(type_, length_, std::move(buffers), nulls_);
  for (auto& child : children_) array->child_data.push_back(std::move(child).finish(allocator));
  return array;
}

}  // namespace headrace
