#include "pipeline/stored_source.hpp"

#include <arrow/array.h>
#include <arrow/type.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/recycler.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"
#include "pipeline/host_plan.hpp"
#include "pipeline/loader.hpp"
#include "pipeline/shipment.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

/// Some rows of a chunk.
struct Slice {
  StoredChunk const* chunk = nullptr;
  std::int64_t chunk_start = 0;
  RowRange rows;
};

/// Kernels read flat columns as they are stored. The host converts the others.
struct Wanted {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<int> stored;  ///< For each of its columns.
  std::vector<int> viewed;
  std::vector<int> converted;
};

class StoredSource final : public Source {
 public:
  StoredSource(std::shared_ptr<arrow::Schema> schema, std::vector<StoredChunk> chunks,
               Origin origin)
      : schema_{std::move(schema)},
        names_{origin.outline ? origin.outline->column_names() : schema_->field_names()},
        chunks_{std::move(chunks)},
        origin_{std::move(origin)} {
    bool const has_parts = !origin_.parts.empty();
    for (auto const& chunk : chunks_) {
      rows_ += chunk.rows;
      if (!has_parts) origin_.parts.push_back(chunk.rows);
    }
  }

  [[nodiscard]] std::int64_t num_rows() const override { return rows_; }
  [[nodiscard]] std::vector<std::string> files() const override { return origin_.files; }
  [[nodiscard]] ColumnNames const& column_names() const override { return names_; }
  [[nodiscard]] std::vector<std::int64_t> parts() const override { return origin_.parts; }
  [[nodiscard]] bool is_stored() const override { return true; }

  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    Form form) const override {
    auto found = schema_->GetFieldByName(name);
    if (!found && origin_.outline) return origin_.outline->field(name, form);
    if (!found) throw_unknown_column(name, names_);
    return found;
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    return origin_.locate ? origin_.locate(column, row)
                          : text("column ", in_quotes(column), ", row ", row);
  }

  [[nodiscard]] std::int64_t varying_bytes(std::string const& name) const override {
    auto const column = schema_->GetFieldIndex(name);
    std::int64_t bytes = 0;
    for (auto const& chunk : chunks_) {
      if (chunk.others.contains(column)) bytes += chunk.others.at(column).bytes;
    }
    return bytes / std::max<std::int64_t>(rows_, 1);
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& /*run*/) const override {
    Wanted wanted;
    wanted.schema = schema;
    for (int i = 0; i < schema->num_fields(); ++i) {
      auto const& field = *schema->field(i);
      auto const stored = wanted.stored.emplace_back(schema_->GetFieldIndex(field.name()));
      bool const viewed = is_flat(*field.type()) && is_flat(*schema_->field(stored)->type());
      (viewed ? wanted.viewed : wanted.converted).push_back(i);
    }
    std::vector<Fragment> fragments;
    auto slices = cut(wanted, budget, fragments);
    auto read = [this, wanted, budget, slices = std::move(slices)](std::size_t i, Run& own_run) {
      return read_slice(slices[i], wanted, own_run.store_access(budget), own_run.device());
    };
    return plan_host_fragments(schema, std::move(fragments), "the Store", std::move(read), true);
  }

 private:
  std::vector<Slice> cut(Wanted const& wanted, Budget const& budget,
                         std::vector<Fragment>& fragments) const {
    // One thread sends what is converted.
    constexpr std::int64_t most_converted = 32 << 20;
    std::vector<std::int64_t> ends{rows_};
    if (budget.by_parts) {
      ends = origin_.parts;
      std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
    }
    std::vector<Slice> slices;
    std::int64_t start = 0;
    for (auto const& chunk : chunks_) {
      auto const converted = bytes_in_chunk(chunk, wanted, wanted.converted);
      auto const bytes = bytes_in_chunk(chunk, wanted, wanted.viewed) + converted;
      auto const count = std::max(
          {ceil_div(bytes, budget.fragment), ceil_div(converted, most_converted), std::int64_t{1}});
      auto const step = std::min(ceil_div(chunk.rows, count), budget.fragment_rows);
      for (std::int64_t row = 0; row < chunk.rows; row = slices.back().rows.end) {
        auto const part_end = *std::ranges::upper_bound(ends, start + row) - start;
        RowRange const rows{.begin = row, .end = std::min({chunk.rows, part_end, row + step})};
        slices.push_back({.chunk = &chunk, .chunk_start = start, .rows = rows});
        auto const share = ceil_div(bytes, chunk.rows) * rows.size();
        fragments.push_back({rows.size(), 0, share, share});
      }
      start += chunk.rows;
    }
    return slices;
  }

  [[nodiscard]] std::int64_t bytes_in_chunk(StoredChunk const& chunk, Wanted const& wanted,
                                            std::vector<int> const& columns) const {
    std::int64_t bytes = 0;
    for (auto const i : columns) {
      auto const column = wanted.stored[i];
      auto const other = chunk.others.find(column);
      bytes += other != chunk.others.end()
                   ? other->second.bytes
                   : chunk.rows * row_bytes(*schema_->field(column)->type());
    }
    return bytes;
  }

  [[nodiscard]] std::vector<ColumnRows> read_slice(Slice const& slice, Wanted const& wanted,
                                                   StoreAccess const& access, Device device) const {
    std::vector<ColumnRows> columns(wanted.stored.size());
    std::vector<int> flat;
    flat.reserve(wanted.viewed.size());
    for (auto const i : wanted.viewed) flat.push_back(wanted.stored[i]);
    auto const arrays = slice.chunk->read_flat(*schema_, flat, slice.rows, device, access);
    for (std::size_t k = 0; k < arrays.size(); ++k) {
      auto const i = wanted.viewed[k];
      columns[i] = ColumnRows::of(arrays[k], *wanted.schema->field(i)->type());
    }

    std::vector<ColumnRows> converted(wanted.converted.size());
    arrow::FieldVector fields;
    for (auto const i : wanted.converted) fields.push_back(wanted.schema->field(i));
    access.pool->parallel_for(std::ssize(converted), [&](std::int64_t k) {
      converted[k] = convert(slice, wanted.stored[wanted.converted[k]], *fields[k], access);
    });
    if (device.is_cuda() && !converted.empty()) {
      auto const ring = borrow<PinnedRing>(device);
      auto const values =
          ship_values(converted, slice.rows.size(), fields, *ring, *access.allocator);
      ship_arrays(converted, device, *ring, *access.allocator);
      cuda::synchronize(ring->mark());
      for (auto& column : converted) column.owner = values.memory;
    }
    for (std::size_t k = 0; k < converted.size(); ++k) {
      columns[wanted.converted[k]] = std::move(converted[k]);
    }
    return columns;
  }

  [[nodiscard]] ColumnRows convert(Slice const& slice, int column, arrow::Field const& wanted,
                                   StoreAccess const& access) const {
    try {
      return conform_rows(slice.chunk->read_on_host(*schema_, column, slice.rows, access),
                          wanted.type());
    } catch (RowError const& error) {
      auto const row = slice.chunk_start + slice.rows.begin + error.row;
      throw DataError{text(locate(wanted.name(), row), ": ", error.what())};
    } catch (DataError const& error) {
      throw DataError{text("column ", in_quotes(wanted.name()), ": ", error.what())};
    }
  }

  std::shared_ptr<arrow::Schema> schema_;
  ColumnNames names_;
  std::vector<StoredChunk> chunks_;
  Origin origin_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::shared_ptr<Source const> stored_source(std::shared_ptr<arrow::Schema> schema,
                                            std::vector<StoredChunk> chunks, Origin origin) {
  return std::make_shared<StoredSource>(std::move(schema), std::move(chunks), std::move(origin));
}

std::vector<StoredChunk> store_rows(Source const& source,
                                    std::shared_ptr<arrow::Schema> const& schema, Budget budget,
                                    ChunkWriter& writer, Run& run) {
  constexpr std::int64_t long_part = 8 << 20;
  auto const width = decoded_row_bytes(source, *schema);
  budget.fragment_rows = ceil_div(budget.fragment, width);
  // Shuffling then reads whole chunks. Short ones would slow every other use.
  budget.by_parts = source.num_rows() / (std::ssize(source.parts()) + 1) >= long_part / width;
  auto const plan = make_plan(source, schema, budget, run);
  std::vector<StoredChunk> chunks;
  for_each_piece(*plan, budget, "Storing", run, [&](Piece const& piece, std::int64_t) {
    chunks.push_back(writer.write(piece.decode(*schema, run), piece.rows()));
  });
  return chunks;
}

}  // namespace headrace
