#include "table/stored_array.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>

#include <algorithm>

#include "table/arrow_buffer.hpp"

namespace headrace {

StoredArray StoredArray::of(arrow::ArrayData const& array,
                            std::function<Extent(arrow::Buffer const&)> const& place) {
  static auto const placeholder = std::make_shared<arrow::Buffer>(nullptr, 0);
  BufferSlots slots;
  StoredArray stored{.skeleton = clone_tree(array, slots), .extents = {}};
  for (auto* const slot : slots) {
    if (stored.extents.emplace_back(place(**slot)).block) *slot = placeholder;
  }
  return stored;
}

std::shared_ptr<arrow::ArrayData> StoredArray::rebuild(
    Device device, std::function<Buffer(Extent const&)> const& find) const {
  BufferSlots slots;
  auto array = clone_tree(*skeleton, slots);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (extents[i].block) *slots[i] = as_arrow_buffer(find(extents[i]), device);
  }
  return array;
}

std::vector<StoredArray> store_arrays(arrow::ArrayDataVector const& arrays,
                                      std::shared_ptr<Holding> const& holding,
                                      StoreAccess const& access) {
  BufferSlots slots;
  arrow::ArrayDataVector clones;
  for (auto const& array : arrays) clones.push_back(clone_tree(*array, slots));
  BlockLayout layout;
  std::vector<std::int64_t> offsets;
  for (auto const* slot : slots) offsets.push_back(layout.add((*slot)->size()));

  std::shared_ptr<StoredBlock> block;
  if (!slots.empty()) {
    block = StoredBlock::write(holding, {}, layout.bytes(), access, [&](Buffer const& memory) {
      access.pool->parallel_for(std::ssize(slots), [&](std::int64_t i) {
        std::copy_n((*slots[i])->data(), (*slots[i])->size(), memory.data() + offsets[i]);
      });
    });
  }
  std::vector<StoredArray> stored;
  auto offset = offsets.begin();
  for (auto const& array : arrays) {
    stored.push_back(StoredArray::of(*array, [&](arrow::Buffer const& buffer) {
      return StoredArray::Extent{block, {.offset = *offset++, .size = buffer.size()}};
    }));
  }
  return stored;
}

std::shared_ptr<arrow::ArrayData> read_array(StoredArray const& array, StoreAccess const& access) {
  if (array.extents.empty()) return array.skeleton->Copy();
  auto const& [block, first] = array.extents.front();
  auto const& last = array.extents.back().range;
  ByteRange const all{.offset = first.offset, .size = last.offset + last.size - first.offset};
  auto const bytes = block->read({&all, 1}, {}, access).front();
  return array.rebuild({}, [&](StoredArray::Extent const& extent) {
    return bytes.slice(extent.range.offset - all.offset, extent.range.size);
  });
}

}  // namespace headrace
