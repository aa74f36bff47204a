#include "sources/parquet/source.hpp"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <utility>

#include "core/cleanup.hpp"
#include "core/status.hpp"
#include "core/text.hpp"
#include "sources/parquet/plan.hpp"
#include "sources/parquet/split.hpp"
#include "sources/parquet/statistics.hpp"
#include "table/types.hpp"

namespace headrace::pq {
namespace {

/// A damaged footer is left for the plan to report.
std::int64_t decoded_bytes(parquet::RowGroupMetaData const& group, int leaf) {
  constexpr std::int64_t most_bytes = std::int64_t{1} << 40;
  std::int64_t bytes = 0;
  ignoring_failure([&] {
    auto const chunk = group.ColumnChunk(leaf);
    auto const sizes = chunk->size_statistics();
    bytes = std::max(chunk->total_uncompressed_size(),
                     sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0);
  });
  return std::clamp<std::int64_t>(bytes, 0, most_bytes);
}

class ParquetSource final : public FileSource {
 public:
  ParquetSource(std::vector<Footer> footers, std::shared_ptr<arrow::RecordBatch> const& partitions)
      : footers_{std::move(footers)} {
    set_files(footers_, partitions);
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    auto footer = footers_.begin();
    for (; row >= footer->rows; ++footer) row -= footer->rows;
    return text(footer->stamp.name, ", column ", in_quotes(column), ", row ", row);
  }

  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    std::vector<std::int64_t> parts;
    for_parts([&](Footer const&, int, std::int64_t rows) { parts.push_back(rows); });
    return parts;
  }

  [[nodiscard]] Bounds bounds(arrow::Field const& field) const override {
    if (!is_flat(*field.type()) && !is_text(*field.type()) && !is_matrix_type(*field.type())) {
      return {};
    }
    auto const least = unwrap(arrow::MakeBuilder(field.type()));
    auto const greatest = unwrap(arrow::MakeBuilder(field.type()));
    for_parts([&](Footer const& footer, int group, std::int64_t) {
      auto const [low, high] = group_bounds(footer, group, field);
      check(least->AppendScalar(*low));
      check(greatest->AppendScalar(*high));
    });
    return {.least = unwrap(least->Finish()), .greatest = unwrap(greatest->Finish())};
  }

  [[nodiscard]] bool is_light() const override { return true; }

  /// By some of the row groups. Only recent writers say what a dictionary's texts expand to.
  [[nodiscard]] std::int64_t varying_bytes(std::string const& name) const override {
    constexpr std::size_t most_files = 16;
    std::int64_t bytes = 0;
    std::int64_t rows = 1;
    for (std::size_t i = 0; i < footers_.size(); i += ceil_div(footers_.size(), most_files)) {
      auto const* column = footers_[i].columns->find(name);
      if (column == nullptr || footers_[i].metadata->num_row_groups() == 0) continue;
      auto const group = footers_[i].metadata->RowGroup(0);
      rows += group->num_rows();
      for (auto const leaf : column->leaves) bytes += decoded_bytes(*group, leaf);
    }
    return bytes / rows;
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& run) const override {
    if (std::ranges::any_of(footers_, [](auto& footer) { return footer.stamp.store != nullptr; })) {
      run.expect_latency();
    }
    return plan_files(footers_, std::move(schema), budget, run);
  }

 private:
  template <class Visit>
  void for_parts(Visit const& visit) const {
    for (auto const& footer : footers_) {
      for (int group = 0; group < footer.metadata->num_row_groups(); ++group) {
        auto const step = part_rows(footer, group);
        for (auto left = footer.metadata->RowGroup(group)->num_rows(); left > 0; left -= step) {
          visit(footer, group, std::min(left, step));
        }
      }
    }
  }

  std::vector<Footer> footers_;
};

}  // namespace

std::shared_ptr<FileSource const> open_files(PartitionedFiles const& files, Run& run) {
  auto const count = std::ssize(files.files);
  std::vector<Footer> footers(count);
  // Only the calling thread reports progress, so it comes back between rounds. Files are most
  // often like the last of the round before.
  constexpr std::int64_t files_per_round = 256;
  for (std::int64_t first = 0, end = 0; first < count; first = end) {
    run.progress("Reading footers", first, count);
    end = std::min(count, first + (first == 0 && count > run.pool().size() ? 1 : files_per_round));
    run.pool().parallel_for(end - first, [&](auto i) {
      footers[first + i] =
          Footer::read(files.files[first + i], first > 0 ? &footers[first - 1] : nullptr);
    });
  }
  run.progress("Reading footers", count, count);
  return std::make_shared<ParquetSource>(std::move(footers), files.values);
}

}  // namespace headrace::pq
