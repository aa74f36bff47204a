#include "sources/parquet/piece.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/recycler.hpp"
#include "memory/pinned_ring.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/page_walker.hpp"

namespace headrace::pq {
namespace {

template <class T>
std::int64_t append_bytes(std::vector<std::uint8_t>& bytes, std::span<T const> values) {
  auto const offset = std::ssize(bytes);
  auto const* first = reinterpret_cast<std::uint8_t const*>(values.data());
  bytes.insert(bytes.end(), first, first + values.size_bytes());
  return offset;
}

/// A copy from ordinary memory would hold up this thread and the driver.
Buffer send(std::vector<std::uint8_t> const& bytes, Queue const& queue, Allocator& allocator) {
  if (!queue.device().is_cuda()) return allocator.scratch_copy<std::uint8_t>(bytes, queue);
  auto const ring = borrow<PinnedRing>(queue.device());
  auto buffer = allocator.scratch(std::ssize(bytes));
  ring->upload_async(buffer.data(), bytes.data(), buffer.size);
  cuda::wait_async(queue.stream(), ring->mark());
  return buffer;
}

}  // namespace

ParquetPiece::ParquetPiece(FragmentPlan const& plan, std::span<PageSet const> sets,
                           arrow::ArrayDataVector arrays, Queue const& queue, Run& run)
    : plan_{&plan}, arrays_{std::move(arrays)}, entries_(plan.chunks.size()) {
  std::vector<Page> pages;
  for (auto const& set : sets) {
    pages.insert(pages.end(), set.pages.begin(), set.pages.end());
    memory_.push_back(set.data);
  }
  place_expansions(pages, queue, run);
  auto const chunks = describe_chunks(pages, queue, run);

  std::vector<std::uint8_t> descriptions;
  auto const fault_at = append_bytes<Fault>(descriptions, {&no_fault, 1});
  auto const chunks_at = append_bytes<Chunk>(descriptions, chunks);
  auto const pages_at = append_bytes<Page>(descriptions, pages);
  auto* sent = memory_.emplace_back(send(descriptions, queue, run.allocator())).data();
  view_ = {.pages = reinterpret_cast<Page*>(sent + pages_at),
           .chunks = reinterpret_cast<Chunk const*>(sent + chunks_at),
           .fault = reinterpret_cast<Fault*>(sent + fault_at),
           .rows = plan.rows,
           .page_count = static_cast<std::int32_t>(pages.size()),
           .columns = static_cast<std::int32_t>(chunks.size())};

  if (queue.device().is_cuda()) {
    bool const has_zstd = std::ranges::count(pages, Codec::zstd, &Page::codec) > 0;
    gpu::prepare_pages_async(view_, has_zstd, queue.stream());
  } else {
    cpu::index_pages(view_, run.pool());
  }
}

void ParquetPiece::place_expansions(std::span<Page> pages, Queue const& queue, Run& run) {
  constexpr std::int64_t entry_bytes = expansion_bytes(ValueKind::text);
  auto const is_text = [this](Page const& page) {
    return plan_->chunks[page.column].kind == ValueKind::text && page.values != Values::indices;
  };
  auto const is_encoded = [](Page const& page) { return page.values > Values::dictionary; };
  auto const bytes_for = [this](Page const& page) {
    return round_up<std::int64_t>(
        std::int64_t{page.count} * expansion_bytes(plan_->chunks[page.column].kind), entry_bytes);
  };

  // A dictionary's entries come first, since indices are their numbers.
  std::int64_t bytes = 0;
  for (auto const& page : pages) {
    if (is_text(page) || is_encoded(page)) bytes += bytes_for(page);
    if (is_text(page) && page.values == Values::dictionary)
      entries_[page.column].count = page.count;
  }
  if (bytes == 0) return;
  for (auto& page : pages) {
    if (!is_text(page) || page.values == Values::dictionary) continue;
    page.first_entry =
        std::exchange(entries_[page.column].count, entries_[page.column].count + page.count);
    if (page.first_entry + page.count > std::numeric_limits<std::int32_t>::max()) {
      plan_->place(page.column).fail("over 2^31 texts are read at once; write smaller row groups");
    }
  }

  auto* const start = memory_.emplace_back(run.allocator().scratch(bytes)).data();
  auto* next = start;
  for (auto& entries : entries_) {
    entries.addresses = reinterpret_cast<std::uint8_t const**>(next);
    next += entries.count * entry_bytes;
  }
  queue.fill_async(start, 0, next - start);
  for (auto& page : pages) {
    if (is_encoded(page)) page.expansion = std::exchange(next, next + bytes_for(page));
    if (!is_text(page)) continue;
    page.expansion =
        reinterpret_cast<std::uint8_t*>(entries_[page.column].addresses + page.first_entry);
  }
}

std::vector<Chunk> ParquetPiece::describe_chunks(std::span<Page const> pages, Queue const& queue,
                                                 Run& run) {
  std::int64_t nullable = 0;
  std::int64_t paged = 0;
  for (auto const& chunk : plan_->chunks) {
    nullable += chunk.nullable ? 1 : 0;
    paged += chunk.kind != ValueKind::absent ? 1 : 0;
  }
  auto const all_validity = nullable * validity_bytes(rows());
  auto const& index = memory_.emplace_back(
      run.allocator().scratch(all_validity + paged * checkpoint_bytes(rows())));
  queue.fill_async(index.data(), 0, all_validity);

  auto* validity = index.data();
  auto* checkpoints = index.data() + all_validity;
  std::vector<Chunk> chunks;
  for (auto const& planned : plan_->chunks) {
    auto& chunk = chunks.emplace_back(Chunk{.scale = planned.scale, .kind = planned.kind});
    if (planned.kind == ValueKind::absent) continue;
    chunk.checkpoints = reinterpret_cast<Checkpoint*>(checkpoints);
    checkpoints += checkpoint_bytes(rows());
    if (!planned.nullable) continue;
    chunk.validity = reinterpret_cast<std::uint32_t*>(validity);
    validity += validity_bytes(rows());
  }
  for (auto const& page : pages) {
    if (page.values != Values::dictionary) continue;
    chunks[page.column].dictionary = page.data;
    chunks[page.column].dictionary_size = page.count;
  }
  return chunks;
}

void ParquetPiece::check(Queue const& queue) const {
  Fault fault = no_fault;
  queue.read(&fault, view_.fault, sizeof fault);
  if (fault == no_fault) return;
  FaultParts const parts{fault};
  plan_->place(parts.column).fail(parts.ordinal, describe_damage(parts.damage));
}

std::int64_t ParquetPiece::bytes() const {
  std::int64_t bytes = 0;
  for (auto const& buffer : memory_) bytes += buffer.size;
  return bytes;
}

void ParquetPiece::write_matrix(RowRange rows, MatrixTarget target, ColumnChoice choice,
                                Run& run) const {
  auto const held = apply_choice(choice, target, run);
  if (run.device().is_cuda()) {
    gpu::write_matrix_async(view_, rows, target, run.queue().stream());
  } else {
    cpu::write_matrix(view_, rows, target, run.pool());
  }
  check(run.queue());
}

void ParquetPiece::write_flat(ColumnTarget* targets, std::int64_t first_row, Run& run) const {
  if (run.device().is_cuda()) {
    gpu::write_columns_async(view_, targets, first_row, run.queue().stream());
  } else {
    cpu::write_columns(view_, targets, first_row, run.pool());
  }
  check(run.queue());
}

arrow::ArrayDataVector ParquetPiece::arrays(Run& run) const {
  auto arrays = arrays_;
  if (std::ranges::count(plan_->chunks, ValueKind::text, &ChunkPlan::kind) == 0) return arrays;
  auto const numbered = arrow::field("", arrow::int32());
  auto const left_out = arrow::field("", arrow::null());
  arrow::FieldVector fields;
  for (auto const& chunk : plan_->chunks) {
    fields.push_back(chunk.kind == ValueKind::text ? numbered : left_out);
  }
  auto const work = run.for_scratch();
  FlatColumns const columns{fields, rows(), work};
  write_flat(columns.targets(), 0, run);
  auto const numbers = columns.finish();
  // Each has its own queue, so that none waits while another learns its size.
  run.pool().parallel_for(view_.columns, [&](std::int64_t column) {
    if (!numbers[column]) return;
    arrays[column] = assemble_text(
        *numbers[column], entries_[column], plan_->schema->field(static_cast<int>(column))->type(),
        Workspace::for_scratch(Queue{run.device()}, run.allocator(), run.pool()));
  });
  return arrays;
}

}  // namespace headrace::pq
