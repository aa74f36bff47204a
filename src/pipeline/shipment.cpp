#include "pipeline/shipment.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

#include "core/recycler.hpp"
#include "memory/pinned_ring.hpp"
#include "table/arrow_buffer.hpp"
#include "table/types.hpp"
#include "table/views.hpp"

namespace headrace {
namespace {

/// Copies `count` values of the rows of `columns` neighbours in turn, from the `first` such value.
void copy_values(ValueView const& view, int columns, std::int64_t first, std::int64_t count,
                 std::uint8_t* to) {
  std::int64_t const width = bytes_of(view.scalar);
  if (view.stride == columns * width) {
    std::memcpy(to, view.data + first * width, count * width);
    return;
  }
  auto const* row = view.data + first / columns * view.stride;
  for (auto column = first % columns; count > 0; column = 0, row += view.stride) {
    auto const taken = std::min(count, columns - column);
    std::memcpy(to, row + column * width, taken * width);
    to += taken * width;
    count -= taken;
  }
}

/// Lays out the block, and then says where its parts are once it has an address.
class Packer {
 public:
  Packer(std::vector<ColumnRows> const& columns, std::int64_t rows)
      : from_{&columns}, rows_{rows}, packed_(columns.size()), views_(columns.size()) {
    for (auto const& column : columns) sources_.push_back(column.values);
    add_bytes(views_.data(), std::ssize(views_) * std::int64_t{sizeof(ValueView)});
  }

  void add_columns(arrow::FieldVector const& wanted) {
    for (std::size_t i = 0; i < from_->size();) {
      if (auto const& array = (*from_)[i].array) {
        add_array(i++, array);
        continue;
      }
      bool const narrowed =
          wanted[i]->type()->id() == arrow::Type::FLOAT && bytes_of(sources_[i].scalar) > 4;
      auto const count = count_neighbours(std::span{sources_}.subspan(i));
      add_values(i, count, narrowed);
      i += count;
    }
  }

  [[nodiscard]] std::int64_t bytes() const { return layout_.bytes(); }

  std::vector<ColumnRows> place(Buffer const& block, Device device) {
    for (auto const& [pointer, offset] : pointers_) *pointer = block.data() + offset;
    for (auto const& [slot, offset] : buffers_) {
      *slot = as_arrow_buffer(block.slice(offset, (*slot)->size()), device);
    }
    for (std::size_t i = 0; i < packed_.size(); ++i) packed_[i].values = views_[i];
    return std::move(packed_);
  }

  /// Slots start at multiples of 4096 bytes, so they split no value.
  void fill(std::int64_t offset, std::span<std::uint8_t> slot) const {
    auto const end = offset + std::ssize(slot);
    auto part = std::ranges::partition_point(
        parts_, [&](Part const& each) { return each.offset + each.bytes <= offset; });
    for (; part != parts_.end() && part->offset < end; ++part) {
      auto const first = std::max(offset, part->offset);
      auto const bytes = std::min(end, part->offset + part->bytes) - first;
      if (bytes > 0) part->write(first - part->offset, bytes, slot.data() + (first - offset));
    }
  }

 private:
  using Write = std::function<void(std::int64_t first, std::int64_t bytes, std::uint8_t* to)>;

  struct Part {
    std::int64_t offset;
    std::int64_t bytes;
    Write write;
  };

  std::int64_t add(std::int64_t bytes, Write write) {
    return parts_.emplace_back(layout_.add(bytes), bytes, std::move(write)).offset;
  }

  std::int64_t add_bytes(void const* from, std::int64_t bytes) {
    return add(bytes, [from](auto first, auto count, auto* to) {
      std::memcpy(to, static_cast<std::uint8_t const*>(from) + first, count);
    });
  }

  void add_bitmap(std::uint8_t const*& bitmap, std::int64_t first_bit) {
    auto const bytes = ceil_div<std::int64_t>(first_bit % 8 + rows_, 8);
    pointers_.emplace_back(&bitmap, add_bytes(bitmap + first_bit / 8, bytes));
  }

  void add_array(std::size_t column, std::shared_ptr<arrow::ArrayData> const& array) {
    packed_[column].array = array;
    if (stays_on_host(*array->type)) return;
    auto const bare = array->Copy();
    bare->dictionary = nullptr;
    BufferSlots slots;
    packed_[column].array = clone_tree(*bare, slots);
    packed_[column].array->dictionary = array->dictionary;
    for (auto* slot : slots)
      buffers_.emplace_back(slot, add_bytes((*slot)->data(), (*slot)->size()));
  }

  void add_values(std::size_t first, int count, bool narrowed) {
    auto const& source = sources_[first];
    std::int64_t const width = narrowed ? 4 : bytes_of(source.scalar);
    auto const offset = add(
        rows_ * count * width, [&source, count, width, narrowed](auto at, auto bytes, auto* to) {
          if (!narrowed) return copy_values(source, count, at / width, bytes / width, to);
          narrow_values(source, count, at / width, bytes / width, reinterpret_cast<float*>(to));
        });
    for (int i = 0; i < count; ++i) {
      auto& view = views_[first + i];
      if (narrowed) {
        view.scalar = Scalar::float32;
      } else {
        view = sources_[first + i];
        if (view.validity != nullptr) add_bitmap(view.validity, view.first_bit);
      }
      view.stride = count * width;
      if (view.scalar == Scalar::bit) {
        add_bitmap(view.data, view.first_bit);
      } else {
        pointers_.emplace_back(&view.data, offset + i * width);
      }
      view.first_bit %= 8;
    }
  }

  std::vector<ColumnRows> const* from_;
  std::int64_t rows_;
  std::vector<ColumnRows> packed_;
  std::vector<ValueView> sources_;
  std::vector<ValueView> views_;
  BlockLayout layout_;
  std::vector<Part> parts_;
  std::vector<std::pair<std::uint8_t const**, std::int64_t>> pointers_;
  std::vector<std::pair<std::shared_ptr<arrow::Buffer>*, std::int64_t>> buffers_;
};

}  // namespace

Shipment ship(std::vector<ColumnRows> const& columns, std::int64_t rows,
              arrow::FieldVector const& wanted, Device device, Allocator& allocator) {
  Packer packer{columns, rows};
  packer.add_columns(wanted);
  Shipment shipment;
  shipment.block = allocator.scratch(packer.bytes());
  shipment.columns = packer.place(shipment.block, device);
  auto const ring = borrow<PinnedRing>(device);
  ring->upload_async(shipment.block.data(), shipment.block.size,
                     [&](auto offset, auto slot) { packer.fill(offset, slot); });
  shipment.arrived = ring->mark();
  return shipment;
}

}  // namespace headrace
