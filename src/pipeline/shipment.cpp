#include "pipeline/shipment.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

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

/// The parts of a block, each with what writes it.
class Cargo {
 public:
  using Write = std::function<void(std::int64_t first, std::int64_t bytes, std::uint8_t* to)>;

  /// Returns where the part will be.
  std::int64_t add(std::int64_t bytes, Write write) {
    return parts_.emplace_back(layout_.add(bytes), bytes, std::move(write)).offset;
  }

  std::int64_t add_bytes(void const* from, std::int64_t bytes) {
    return add(bytes, [from](auto first, auto count, auto* to) {
      std::memcpy(to, static_cast<std::uint8_t const*>(from) + first, count);
    });
  }

  [[nodiscard]] std::int64_t bytes() const { return layout_.bytes(); }

  void send(Buffer const& block, PinnedRing& ring) const {
    ring.upload_async(block.data(), block.size,
                      [this](auto offset, auto slot) { fill(offset, slot); });
  }

 private:
  struct Part {
    std::int64_t offset;
    std::int64_t bytes;
    Write write;
  };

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

  BlockLayout layout_;
  std::vector<Part> parts_;
};

/// Lays out flat columns, and makes the views that they will have.
class ValuePacker {
 public:
  ValuePacker(std::span<ColumnRows const> columns, std::int64_t rows)
      : rows_{rows}, views_(columns.size()) {
    for (auto const& column : columns) sources_.push_back(column.values);
    cargo_.add_bytes(views_.data(), std::ssize(views_) * std::int64_t{sizeof(ValueView)});
  }

  void add_columns(arrow::FieldVector const& wanted) {
    for (std::size_t i = 0; i < sources_.size();) {
      bool const narrowed =
          wanted[i]->type()->id() == arrow::Type::FLOAT && bytes_of(sources_[i].scalar) > 4;
      auto const count = count_neighbours(std::span{sources_}.subspan(i));
      if (sources_[i].scalar != Scalar::none) add_values(i, count, narrowed);
      i += count;
    }
  }

  Buffer send(PinnedRing& ring, Allocator& allocator) {
    auto block = allocator.scratch(cargo_.bytes());
    for (auto const& [pointer, offset] : pointers_) *pointer = block.data() + offset;
    cargo_.send(block, ring);
    return block;
  }

  [[nodiscard]] std::vector<ValueView> const& views() const { return views_; }

 private:
  void add_bitmap(std::uint8_t const*& bitmap, std::int64_t first_bit) {
    auto const bytes = ceil_div<std::int64_t>(first_bit % 8 + rows_, 8);
    pointers_.emplace_back(&bitmap, cargo_.add_bytes(bitmap + first_bit / 8, bytes));
  }

  void add_values(std::size_t first, int count, bool narrowed) {
    auto const& source = sources_[first];
    std::int64_t const width = narrowed ? 4 : bytes_of(source.scalar);
    auto const offset = cargo_.add(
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

  std::int64_t rows_;
  std::vector<ValueView> sources_;
  std::vector<ValueView> views_;
  Cargo cargo_;
  std::vector<std::pair<std::uint8_t const**, std::int64_t>> pointers_;
};

}  // namespace

Buffer ship_values(std::span<ColumnRows> columns, std::int64_t rows,
                   arrow::FieldVector const& wanted, PinnedRing& ring, Allocator& allocator) {
  ValuePacker packer{columns, rows};
  packer.add_columns(wanted);
  auto block = packer.send(ring, allocator);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].values = packer.views()[i];
    columns[i].owner.reset();
  }
  return block;
}

Buffer ship_arrays(std::span<ColumnRows> columns, Device device, PinnedRing& ring,
                   Allocator& allocator) {
  BufferSlots slots;
  for (auto& column : columns) {
    if (!column.array || stays_on_host(*column.array->type)) continue;
    auto const bare = column.array->Copy();
    auto dictionary = std::exchange(bare->dictionary, nullptr);
    column.array = clone_tree(*bare, slots);
    column.array->dictionary = std::move(dictionary);
  }
  if (slots.empty()) return {};
  Cargo cargo;
  std::vector<std::int64_t> offsets;
  for (auto const* slot : slots)
    offsets.push_back(cargo.add_bytes((*slot)->data(), (*slot)->size()));
  auto block = allocator.scratch(cargo.bytes());
  cargo.send(block, ring);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    *slots[i] = as_arrow_buffer(block.slice(offsets[i], (*slots[i])->size()), device);
  }
  return block;
}

}  // namespace headrace
