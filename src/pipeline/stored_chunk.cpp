#include "pipeline/stored_chunk.hpp"

#include <arrow/array.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include <algorithm>
#include <utility>

#include "table/arrow_buffer.hpp"
#include "table/conform.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

std::int64_t bytes_for(std::int64_t rows, std::int64_t bits_each) {
  return ceil_div<std::int64_t>(rows * bits_each, 8);
}

std::shared_ptr<Holding> hold_dataset(Budget const& budget, Run const& run) {
  auto ceilings = Ceilings::of(run.options());
  if (run.options().device_limit) ceilings.gpu = budget.store.gpu;
  return std::make_shared<Holding>(Keeping::dataset, run.device(), ceilings);
}

/// Text that repeats is smaller as a dictionary, and is most often wanted as categories.
std::shared_ptr<arrow::ArrayData> encode_if_repeated(std::shared_ptr<arrow::ArrayData> data) {
  constexpr std::int64_t sample_rows = 1 << 16;
  constexpr std::int64_t fewest_rows = 1 << 12;
  if (!is_text(*data->type) || data->length < fewest_rows) return data;
  auto const type = arrow::dictionary(arrow::int32(), data->type);
  auto const array = arrow::MakeArray(data);
  auto const sample = conform(array->Slice(0, sample_rows), type)->data();
  if (sample->dictionary->length > sample->length / 2) return data;
  return sample->length == data->length ? sample : conform(array, type)->data();
}

}  // namespace

arrow::ArrayDataVector StoredChunk::read_flat(arrow::Schema const& schema,
                                              std::span<int const> columns, RowRange range,
                                              Device device, StoreAccess const& access) const {
  if (columns.empty()) return {};
  // Bitmaps are cut at whole bytes.
  auto const first = range.begin / 8 * 8;
  std::vector<ByteRange> ranges;
  auto const add = [&](std::int64_t offset, std::int64_t bits) {
    ranges.push_back({offset + bytes_for(first, bits), bytes_for(range.end - first, bits)});
  };
  for (auto const column : columns) {
    if (flat[column].validity >= 0) add(flat[column].validity, 1);
    add(flat[column].values, schema.field(column)->type()->bit_width());
  }
  auto const buffers = block->read(ranges, device, access);

  auto next = buffers.begin();
  arrow::ArrayDataVector arrays;
  for (auto const column : columns) {
    auto const validity = flat[column].validity >= 0 ? as_arrow_buffer(*next++, device) : nullptr;
    arrays.push_back(arrow::ArrayData::Make(schema.field(column)->type(), range.size(),
                                            {validity, as_arrow_buffer(*next++, device)},
                                            arrow::kUnknownNullCount, range.begin - first));
  }
  return arrays;
}

arrow::ArrayVector StoredChunk::read_on_host(arrow::Schema const& schema, int column,
                                             RowRange range, StoreAccess const& access) const {
  auto const found = others.find(column);
  if (found == others.end()) {
    return {arrow::MakeArray(read_flat(schema, {&column, 1}, range, {}, access).front())};
  }
  auto const& other = found->second;
  auto const dictionary = other.dictionary ? read_array(*other.dictionary, access) : nullptr;
  arrow::ArrayVector arrays;
  for (auto row = range.begin; row < range.end; row += arrays.back()->length()) {
    auto const cut = read_array(other.cuts[row / other.step], access);
    cut->dictionary = dictionary;
    arrays.push_back(arrow::MakeArray(cut)->Slice(row % other.step, range.end - row));
  }
  return arrays;
}

ChunkWriter::ChunkWriter(Budget const& budget, Run& run)
    : run_{&run}, access_{run.store_access(budget)}, holding_{hold_dataset(budget, run)} {}

StoredChunk ChunkWriter::write(arrow::ArrayDataVector const& columns, std::int64_t rows) {
  Run::Timer const timer{*run_, "store"};
  StoredChunk chunk;
  chunk.rows = rows;
  write_flat(columns, chunk);
  write_others(columns, chunk);
  run_->note_store();
  return chunk;
}

void ChunkWriter::write_flat(arrow::ArrayDataVector const& columns, StoredChunk& chunk) {
  constexpr std::int64_t alignment = 16;
  constexpr std::int64_t lane_bytes = 4096;
  std::vector<ops::ValueLane> lanes;
  std::vector<std::int64_t> offsets;
  std::int64_t size = 0;
  auto const add = [&](std::uint8_t const* from, std::int64_t bytes) {
    for (std::int64_t at = 0; at < bytes; at += lane_bytes) {
      lanes.push_back(
          {.from = from + at, .to = nullptr, .width = std::min(lane_bytes, bytes - at)});
      offsets.push_back(size + at);
    }
    return std::exchange(size, size + round_up(bytes, alignment));
  };
  chunk.flat.reserve(columns.size());
  for (auto const& column : columns) {
    auto& place = chunk.flat.emplace_back();
    if (!is_flat(*column->type)) continue;
    if (auto const* bitmap = validity_of(*column)) {
      place.validity = add(bitmap, bytes_for(chunk.rows, 1));
    }
    place.values =
        add(bytes_in(column->buffers[1]), bytes_for(chunk.rows, column->type->bit_width()));
  }
  if (size == 0) return;

  auto const work = run_->for_scratch();
  chunk.block = StoredBlock::write(holding_, work.device(), size, access_, [&](Buffer const& to) {
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i].to = to.data() + offsets[i];
    auto const listed = work.allocator->scratch_copy<ops::ValueLane>(lanes, work.queue);
    work.run_async(ops::CopyLanes{.lanes = listed.data<ops::ValueLane>()}, std::ssize(lanes));
    work.queue.synchronize();
  });
}

void ChunkWriter::write_others(arrow::ArrayDataVector const& columns, StoredChunk& chunk) {
  constexpr std::int64_t cut_bytes = 2 << 20;
  arrow::ArrayDataVector on_host(columns.size());
  run_->pool().parallel_for(std::ssize(columns), [&](std::int64_t i) {
    if (is_flat(*columns[i]->type)) return;
    auto const allocate = [this](auto bytes) { return access_.allocator->host_scratch(bytes); };
    on_host[i] = encode_if_repeated(
        copy_arrays({columns[i]}, run_->device(), {}, run_->pool(), allocate).front());
  });
  arrow::ArrayDataVector cuts;
  for (int column = 0; column < std::ssize(columns); ++column) {
    auto const& whole = on_host[column];
    if (!whole) continue;
    auto& other = chunk.others[column];
    auto const array = arrow::MakeArray(whole->Copy());
    if (whole->dictionary) {
      other.dictionary = write_dictionary(column, std::exchange(whole->dictionary, nullptr));
    }
    auto const stored_bytes = arrow::util::TotalBufferSize(*whole);
    other.bytes = is_text(*columns[column]->type) ? arrow::util::TotalBufferSize(*columns[column])
                                                  : stored_bytes;
    // Each cut would have its own copy of a dictionary inside.
    auto const count = stays_on_host(*whole->type) ? 1 : 1 + stored_bytes / cut_bytes;
    other.step = ceil_div(chunk.rows, count);
    other.cuts.resize(ceil_div(chunk.rows, other.step));
    for (std::int64_t row = 0; row < chunk.rows; row += other.step) {
      cuts.push_back(count == 1 ? whole : compact({array->Slice(row, other.step)}));
      cuts.back()->dictionary = nullptr;
    }
  }
  auto stored = store_arrays(cuts, holding_, access_);
  auto next = stored.begin();
  for (auto& [column, other] : chunk.others) {
    for (auto& cut : other.cuts) cut = std::move(*next++);
  }
}

std::shared_ptr<StoredArray const> ChunkWriter::write_dictionary(
    int column, std::shared_ptr<arrow::ArrayData> const& values) {
  auto& latest = latest_dictionaries_[column];
  auto const array = arrow::MakeArray(values);
  if (!latest.values || !array->Equals(latest.values)) {
    latest = {.values = array,
              .stored = std::make_shared<StoredArray>(
                  store_arrays({compact({array})}, holding_, access_).front())};
  }
  return latest.stored;
}

}  // namespace headrace
