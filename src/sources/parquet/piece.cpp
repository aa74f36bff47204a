#include "sources/parquet/piece.hpp"

#include <arrow/array/util.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "core/recycler.hpp"
#include "core/status.hpp"
#include "memory/pinned_ring.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/page_walker.hpp"
#include "table/types.hpp"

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
                           std::vector<arrow::ArrayVector> arrays, Queue const& queue, Run& run)
    : plan_{&plan}, arrays_{std::move(arrays)} {
  std::vector<Page> pages;
  for (auto const& set : sets) {
    pages.insert(pages.end(), set.pages.begin(), set.pages.end());
    memory_.push_back(set.data);
  }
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

void ParquetPiece::write_matrix(RowRange rows, MatrixTarget target, Run& run) const {
  if (run.device().is_cuda()) {
    gpu::write_matrix_async(view_, rows, target, run.queue().stream());
  } else {
    cpu::write_matrix(view_, rows, target, run.pool());
  }
  check(run.queue());
}

void ParquetPiece::write_table(TableBuilder& table, std::int64_t first_row, Run& run) const {
  if (run.device().is_cuda()) {
    gpu::write_columns_async(view_, table.targets(), first_row, run.queue().stream());
  } else {
    cpu::write_columns(view_, table.targets(), first_row, run.pool());
  }
  check(run.queue());
  for (int column = 0; column < view_.columns; ++column) {
    auto const& type = plan_->schema->field(column)->type();
    if (is_flat(*type)) continue;
    table.append(column, plan_->chunks[column].path == Path::absent
                             ? arrow::ArrayVector{unwrap(arrow::MakeArrayOfNull(type, rows()))}
                             : arrays_[column]);
  }
}

}  // namespace headrace::pq
