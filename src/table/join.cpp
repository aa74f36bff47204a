#include "table/join.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/datum.h>
#include <arrow/type.h>

#include <algorithm>
#include <vector>

#include "core/status.hpp"
#include "table/arrow_buffer.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

using ArrayPointer = std::shared_ptr<arrow::ArrayData>;

ArrayPointer join_with_arrow(TypePointer const& type, arrow::ArrayDataVector const& parts) {
  if (parts.empty()) return unwrap(arrow::MakeEmptyArray(type))->data();
  if (parts.size() == 1) return parts.front();
  arrow::ArrayVector arrays;
  for (auto const& part : parts) arrays.push_back(arrow::MakeArray(part));
  return unwrap(arrow::Concatenate(arrays))->data();
}

class Joiner {
 public:
  Joiner(TypePointer const& type, arrow::ArrayDataVector const& parts, Workspace const& work)
      : parts_{&parts}, work_{&work}, rows_{starts_by([](auto& part) { return part.length; })} {
    out_ = arrow::ArrayData::Make(type, rows_.back(),
                                  arrow::BufferVector(parts.front()->buffers.size()),
                                  starts_by([](auto& part) { return part.GetNullCount(); }).back());
  }

  ArrayPointer join() {
    auto const id = out_->type->id();
    if (id == arrow::Type::NA) return out_;
    if (out_->null_count > 0) join_bits(0);
    for (int child = 0; child < out_->type->num_fields(); ++child) join_child(child);

    if (id == arrow::Type::BOOL) {
      join_bits(1);
    } else if (id == arrow::Type::DICTIONARY) {
      join_dictionaries();
    } else if (id == arrow::Type::LARGE_LIST) {
      join_offsets(starts_by([](auto& part) { return part.child_data.front()->length; }));
    } else if (arrow::is_large_binary_like(id)) {
      auto const starts = starts_by([](auto& part) { return part.buffers[2]->size(); });
      join_offsets(starts);
      join_bytes(2, starts);
    } else if (out_->buffers.size() > 1) {
      join_bytes(1, starts_by([](auto& part) { return part.length * part.type->byte_width(); }));
    }
    work_->queue.synchronize();
    return out_;
  }

 private:
  using Starts = std::vector<std::int64_t>;

  template <class Size>
  [[nodiscard]] Starts starts_by(Size size) const {
    Starts starts{0};
    for (auto const& part : *parts_) starts.push_back(starts.back() + size(*part));
    return starts;
  }

  template <class Body>
  void for_parts(Body const& body) const {
    auto const one = [&](std::int64_t i) { body(*(*parts_)[i], i); };
    if (!work_->device().is_cuda()) return work_->pool->parallel_for(std::ssize(*parts_), one);
    for (std::int64_t i = 0; i < std::ssize(*parts_); ++i) one(i);
  }

  Buffer make_buffer(int index, std::int64_t bytes) {
    auto buffer = work_->output(bytes);
    out_->buffers[index] = as_arrow_buffer(buffer, work_->device());
    return buffer;
  }

  void join_child(int child) {
    arrow::ArrayDataVector children;
    for (auto const& part : *parts_) children.push_back(part->child_data[child]);
    out_->child_data.push_back(Joiner{out_->type->field(child)->type(), children, *work_}.join());
  }

  void join_bits(int index) {
    auto const bitmap = make_buffer(index, bitmap_bytes(out_->length));
    work_->queue.fill_async(bitmap.data(), 0, bitmap.size);
    for_parts([&](arrow::ArrayData const& part, std::int64_t i) {
      work_->run_async(ops::AppendBits{.from = bytes_in(part.buffers[index]),
                                       .count = part.length,
                                       .to = bitmap.data<std::uint32_t>(),
                                       .at = rows_[i]},
                       ceil_div<std::int64_t>(part.length, 32));
    });
  }

  void join_bytes(int index, Starts const& starts) {
    auto const bytes = make_buffer(index, starts.back());
    for_parts([&](arrow::ArrayData const& part, std::int64_t i) {
      work_->queue.copy_async(bytes.data() + starts[i], bytes_in(part.buffers[index]),
                              starts[i + 1] - starts[i]);
    });
  }

  void join_offsets(Starts const& starts) {
    auto* const offsets = make_buffer(1, (out_->length + 1) * 8).data<std::int64_t>();
    work_->queue.fill_async(offsets, 0, sizeof *offsets);
    for_parts([&](arrow::ArrayData const& part, std::int64_t i) {
      if (part.length == 0) return;
      auto const* own = reinterpret_cast<std::int64_t const*>(bytes_in(part.buffers[1]));
      work_->run_async(
          ops::AppendOffsets{.from = own + 1, .shift = starts[i], .to = offsets + rows_[i] + 1},
          part.length);
    });
  }

  void join_dictionaries() {
    // Most often each part has the dictionary of the one before.
    arrow::ArrayDataVector distinct;
    Starts starts;
    std::int64_t entries = 0;
    if (static_cast<arrow::DictionaryType const&>(*out_->type).ordered()) {
      // The others most often lack some of its values, and would misplace them.
      auto const fullest = std::ranges::max(*parts_, {}, [](auto const& part) {
        return part->dictionary->length - part->dictionary->GetNullCount();
      });
      entries = distinct.emplace_back(fullest->dictionary)->length;
    }
    for (auto const& part : *parts_) {
      if (!distinct.empty() &&
          (part->dictionary == distinct.back() ||
           arrow::MakeArray(part->dictionary)->Equals(arrow::MakeArray(distinct.back())))) {
        starts.push_back(entries - distinct.back()->length);
        continue;
      }
      starts.push_back(entries);
      entries += distinct.emplace_back(part->dictionary)->length;
    }
    start_arrow_compute();
    auto const unified =
        unwrap(arrow::compute::DictionaryEncode(join_with_arrow(distinct.front()->type, distinct)))
            .array();
    out_->dictionary = work_->device().is_cuda() ? copy_arrays({unified->dictionary}, {},
                                                               work_->device(), *work_->pool)[0]
                                                 : unified->dictionary;
    auto const renumbered = work_->allocator->scratch_copy<std::int32_t>(
        {unified->GetValues<std::int32_t>(1), static_cast<std::size_t>(entries)}, work_->queue);

    auto* const indices = make_buffer(1, out_->length * 4).data<std::int32_t>();
    for_parts([&](arrow::ArrayData const& part, std::int64_t i) {
      work_->run_async(
          ops::AppendIndices{
              .from = reinterpret_cast<std::uint32_t const*>(bytes_in(part.buffers[1])),
              .renumbered = renumbered.data<std::int32_t>() + starts[i],
              .size = static_cast<std::uint32_t>(part.dictionary->length),
              .to = indices + rows_[i]},
          part.length);
    });
    work_->queue.synchronize();
  }

  arrow::ArrayDataVector const* parts_;
  Workspace const* work_;
  Starts rows_;
  ArrayPointer out_;
};

}  // namespace

ArrayPointer join(TypePointer const& type, arrow::ArrayDataVector const& parts,
                  Workspace const& work) {
  if (stays_on_host(*type)) return join_with_arrow(type, parts);
  if (parts.empty()) {
    auto const empty = join_with_arrow(type, parts);
    return work.device().is_cuda() ? copy_arrays({empty}, {}, work.device(), *work.pool)[0] : empty;
  }
  return Joiner{type, parts, work}.join();
}

}  // namespace headrace
