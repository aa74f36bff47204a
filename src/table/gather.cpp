#include "table/gather.hpp"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <bit>
#include <utility>
#include <vector>

#include "core/status.hpp"
#include "table/arrow_buffer.hpp"
#include "table/conform.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

using ArrayPointer = std::shared_ptr<arrow::ArrayData>;

constexpr std::int64_t offset_bytes = sizeof(std::int64_t);

/// Where rows of varying length come from, and where they go.
struct Spans {
  Buffer starts;
  Buffer offsets;
  std::int64_t total = 0;

  template <class Measure>
  Spans(Measure measure, std::int64_t rows, Workspace const& work)
      : starts{work.allocator->scratch(rows * offset_bytes)},
        offsets{work.output((rows + 1) * offset_bytes)} {
    measure.starts = starts.data<std::int64_t>();
    measure.lengths = offsets.data<std::int64_t>() + 1;
    work.run_async(measure, rows);
    total = work.sum_lengths(offsets, rows);
  }

  [[nodiscard]] Buffer copy_bytes(void const* base, Workspace const& work) const {
    auto bytes = work.output(total);
    work.run_async(ops::CopySpans{.base = reinterpret_cast<std::uintptr_t>(base),
                                  .starts = starts.data<std::int64_t>(),
                                  .offsets = offsets.data<std::int64_t>(),
                                  .to = bytes.data()},
                   starts.size / offset_bytes);
    work.queue.synchronize();
    return bytes;
  }
};

/// Notes the fixed-width buffers and bitmaps of many arrays, to move them in one step.
class Gatherer {
 public:
  Gatherer(Rows rows, Workspace const& work) : rows_{rows}, work_{&work} {}

  /// `shift` is added to the array's own offset, as a parent's is.
  ArrayPointer add(arrow::ArrayData const& array, std::int64_t shift = 0) {
    auto const id = array.type->id();
    if (id == arrow::Type::NA) {
      return arrow::ArrayData::Make(array.type, rows_.count, {nullptr}, rows_.count);
    }
    auto const first = array.offset + shift;
    auto out = arrow::ArrayData::Make(array.type, rows_.count,
                                      arrow::BufferVector(array.buffers.size()), 0);
    out->dictionary = array.dictionary;
    if (auto const* validity = validity_of(array)) add_bits(validity, first, *out, 0);

    if (id == arrow::Type::BOOL) {
      add_bits(bytes_in(array.buffers[1]), first, *out, 1);
    } else if (id == arrow::Type::STRUCT) {
      for (auto const& child : array.child_data) out->child_data.push_back(add(*child, first));
    } else if (id == arrow::Type::FIXED_SIZE_LIST) {
      add_fixed_lists(array, first, *out);
    } else if (id == arrow::Type::LARGE_LIST || arrow::is_large_binary_like(id)) {
      add_spans(array, first, *out);
    } else {
      std::int64_t const width = array.type->byte_width();
      add_values(bytes_in(array.buffers[1]) + first * width, width, *out);
    }
    return out;
  }

  void finish() {
    if (places_.empty()) return work_->queue.synchronize();
    auto const block = work_->output(layout_.bytes());
    for (auto const& place : places_) {
      place.array->buffers[place.buffer] =
          as_arrow_buffer(block.slice(place.offset, place.bytes), work_->device());
    }
    std::vector<ops::ValueLane> narrow;
    for (auto [lane, offset] : values_) {
      lane.to = block.data() + offset;
      if (lane.width <= 8 && std::has_single_bit(static_cast<unsigned>(lane.width))) {
        narrow.push_back(lane);
      } else {
        work_->run_async(ops::GatherWide{.lane = lane, .rows = rows_.numbers}, rows_.count);
      }
    }
    auto const lanes = work_->allocator->scratch_copy<ops::ValueLane>(narrow, work_->queue);
    work_->run_async(
        ops::GatherValues{.lanes = lanes.data<ops::ValueLane>(), .rows = rows_.numbers},
        rows_.count, static_cast<int>(narrow.size()));
    move_bits(block);
  }

 private:
  struct Place {
    arrow::ArrayData* array;
    int buffer;
    std::int64_t offset;
    std::int64_t bytes;
  };

  Place place(arrow::ArrayData& out, int buffer, std::int64_t bytes) {
    return places_.emplace_back(&out, buffer, layout_.add(bytes), bytes);
  }

  void add_values(std::uint8_t const* from, std::int64_t width, arrow::ArrayData& out) {
    values_.emplace_back(ops::ValueLane{.from = from, .to = nullptr, .width = width},
                         place(out, 1, checked_bytes(rows_.count, width)).offset);
  }

  void add_bits(std::uint8_t const* from, std::int64_t first, arrow::ArrayData& out, int buffer) {
    bits_.push_back({.from = from, .first_bit = first, .to = nullptr, .zeros = 0});
    bit_places_.push_back(place(out, buffer, bitmap_bytes(rows_.count)));
  }

  void move_bits(Buffer const& block) {
    for (std::size_t i = 0; i < bits_.size(); ++i) {
      bits_[i].to = reinterpret_cast<std::uint32_t*>(block.data() + bit_places_[i].offset);
    }
    auto const lanes = work_->allocator->scratch_copy<ops::BitLane>(bits_, work_->queue);
    work_->run_async(
        ops::GatherBits{
            .lanes = lanes.data<ops::BitLane>(), .rows = rows_.numbers, .count = rows_.count},
        ceil_div<std::int64_t>(rows_.count, 32), static_cast<int>(bits_.size()));
    work_->queue.read(bits_.data(), lanes.data(), lanes.size);
    for (std::size_t i = 0; i < bits_.size(); ++i) {
      if (bit_places_[i].buffer != 0) continue;
      bit_places_[i].array->null_count = static_cast<std::int64_t>(bits_[i].zeros);
    }
  }

  [[nodiscard]] ArrayPointer gather_child(arrow::ArrayData const& child, std::int64_t shift,
                                          Buffer const& rows) const {
    Gatherer gatherer{Rows::in(rows), *work_};
    auto out = gatherer.add(child, shift);
    gatherer.finish();
    return out;
  }

  void add_fixed_lists(arrow::ArrayData const& array, std::int64_t first, arrow::ArrayData& out) {
    std::int64_t const size = static_cast<arrow::FixedSizeListType const&>(*array.type).list_size();
    auto const& child = *array.child_data.front();
    auto const count = rows_.count * size;
    if (is_flat(*child.type) && child.type->byte_width() > 0 && validity_of(child) == nullptr) {
      std::int64_t const width = child.type->byte_width();
      auto& values = *out.child_data.emplace_back(
          arrow::ArrayData::Make(child.type, count, {nullptr, nullptr}, 0));
      return add_values(bytes_in(child.buffers[1]) + (child.offset + first * size) * width,
                        size * width, values);
    }
    auto const rows = work_->allocator->scratch(checked_bytes(count, offset_bytes));
    work_->run_async(
        ops::ListFixedSpans{
            .lists = rows_.numbers, .size = size, .rows = rows.data<std::int64_t>()},
        count);
    out.child_data.push_back(gather_child(child, first * size, rows));
  }

  void add_spans(arrow::ArrayData const& array, std::int64_t first, arrow::ArrayData& out) {
    auto const* offsets = reinterpret_cast<std::int64_t const*>(bytes_in(array.buffers[1])) + first;
    Spans const spans{ops::MeasureRows{offsets, rows_.numbers, nullptr, nullptr}, rows_.count,
                      *work_};
    out.buffers[1] = as_arrow_buffer(spans.offsets, work_->device());
    if (array.child_data.empty()) {
      out.buffers[2] =
          as_arrow_buffer(spans.copy_bytes(bytes_in(array.buffers[2]), *work_), work_->device());
      return;
    }
    auto const rows = work_->allocator->scratch(checked_bytes(spans.total, offset_bytes));
    work_->run_async(ops::ListSpans{.starts = spans.starts.data<std::int64_t>(),
                                    .offsets = spans.offsets.data<std::int64_t>(),
                                    .rows = rows.data<std::int64_t>()},
                     rows_.count);
    out.child_data.push_back(gather_child(*array.child_data.front(), 0, rows));
  }

  Rows rows_;
  Workspace const* work_;
  BlockLayout layout_;
  std::vector<Place> places_;
  std::vector<std::pair<ops::ValueLane, std::int64_t>> values_;
  std::vector<ops::BitLane> bits_;
  std::vector<Place> bit_places_;
};

ArrayPointer take_with_arrow(ArrayPointer const& array, Rows rows, Workspace const& work) {
  std::shared_ptr<arrow::Buffer> const numbers =
      unwrap(arrow::AllocateBuffer(rows.count * offset_bytes));
  work.queue.read(numbers->mutable_data(), rows.numbers, numbers->size());
  start_arrow_compute();
  return unwrap(
             arrow::compute::Take(*arrow::MakeArray(array), arrow::Int64Array{rows.count, numbers}))
      ->data();
}

}  // namespace

Buffer list_rows(Permutation order, RowRange places, Workspace const& work) {
  auto rows = work.allocator->scratch(checked_bytes(places.size(), offset_bytes));
  work.run_async(
      ops::ListRows{.order = order, .first = places.begin, .rows = rows.data<std::int64_t>()},
      places.size());
  work.queue.synchronize();
  return rows;
}

Buffer list_set_rows(std::uint8_t const* bitmap, RowRange range, Workspace const& work) {
  auto const bits = work.allocator->scratch_copy<std::uint8_t>(
      {bitmap + range.begin / 8, bitmap + ceil_div<std::int64_t>(range.end, 8)}, work.queue);
  auto const words = ceil_div<std::int64_t>(range.size(), 32);
  auto const offsets = work.allocator->scratch((words + 1) * offset_bytes);
  ops::ListSetBits list{.bitmap = bits.data(),
                        .first_bit = range.begin % 8,
                        .count = range.size(),
                        .offsets = offsets.data<std::int64_t>(),
                        .rows = nullptr};
  work.run_async(list, words);
  auto rows = work.allocator->scratch(work.sum_lengths(offsets, words) * offset_bytes);
  list.rows = rows.data<std::int64_t>();
  work.run_async(list, words);
  work.queue.synchronize();
  return rows;
}

arrow::ArrayDataVector gather(arrow::ArrayDataVector const& arrays, Rows rows,
                              Workspace const& work) {
  // In two blocks, since a table's builder keeps the arrays that are not flat to the end.
  Gatherer flat{rows, work};
  Gatherer others{rows, work};
  arrow::ArrayDataVector gathered;
  for (auto const& array : arrays) {
    auto& gatherer = is_flat(*array->type) ? flat : others;
    gathered.push_back(stays_on_host(*array->type) ? take_with_arrow(array, rows, work)
                                                   : gatherer.add(*array));
  }
  flat.finish();
  others.finish();
  return gathered;
}

arrow::ArrayDataVector move_host_types(arrow::ArrayDataVector arrays, Device from, Device to,
                                       ThreadPool& pool) {
  for (auto& array : arrays) {
    if (from != to && stays_on_host(*array->type)) array = copy_arrays({array}, from, to, pool)[0];
  }
  return arrays;
}

arrow::BufferVector gather_entries(ops::MeasureEntries entries, std::int64_t rows,
                                   Workspace const& work) {
  Spans const spans{entries, rows, work};
  return {as_arrow_buffer(spans.offsets, work.device()),
          as_arrow_buffer(spans.copy_bytes(nullptr, work), work.device())};
}

}  // namespace headrace
