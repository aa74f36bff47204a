#include <arrow/array.h>
#include <arrow/chunked_array.h>
#include <arrow/table.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "headrace/scan.hpp"
#include "pipeline/host_plan.hpp"
#include "sources/frame/slicer.hpp"

namespace headrace {
namespace {

class FrameSource final : public Source {
 public:
  FrameSource(std::vector<FrameColumn> columns, std::int64_t rows, Device device)
      : rows_{rows}, device_{device} {
    for (auto& column : columns) {
      check_column(column);
      auto const [known, added] = numbers_.emplace(column.name, columns_.size());
      if (added) {
        names_.push_back(column.name);
        columns_.push_back(std::move(column));
      } else {
        columns_[known->second].values = Unreadable{"two columns have this name"};
      }
    }
  }

  [[nodiscard]] std::int64_t num_rows() const override { return rows_; }
  [[nodiscard]] std::vector<std::string> files() const override { return {}; }
  [[nodiscard]] ColumnNames const& column_names() const override { return names_; }

  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    Form /*form*/) const override {
    if (!numbers_.contains(name)) throw_unknown_column(name, names_);
    auto const& values = columns_[numbers_.at(name)].values;
    if (auto const* unreadable = std::get_if<Unreadable>(&values)) {
      throw DataError{text("column ", in_quotes(name), ": ", unreadable->cause)};
    }
    auto const* chunks = std::get_if<Chunks>(&values);
    return arrow::field(name, chunks != nullptr ? widen_offsets((*chunks)->type())
                                                : std::get<StridedValues>(values).type);
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    return text("column ", in_quotes(column), ", row ", row);
  }

  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    std::vector parts(rows_ / part_rows(), part_rows());
    parts.push_back(rows_ % part_rows());
    return parts;
  }

  [[nodiscard]] std::int64_t varying_bytes(std::string const& column) const override {
    return Slicer{columns_[numbers_.at(column)], nullptr}.bytes_of_a_row();
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& run) const override {
    if (device_.is_cuda()) {
      // The owner's kernels may still be writing.
      cuda::DeviceScope const scope{device_};
      cuda::synchronize_device();
    }
    std::vector<Slicer> slicers;
    std::int64_t stored = 0;
    bool on_host = !device_.is_cuda();
    auto const columns = reachable_columns(*schema, run.device(), on_host);
    for (int i = 0; i < schema->num_fields(); ++i) {
      stored += slicers.emplace_back(columns[i], schema->field(i)->type()).bytes_of_a_row();
    }
    bool const crosses = on_host && run.device().is_cuda();
    auto const held = std::max(stored, row_bytes(*schema));
    auto const step = fragment_rows(held, crosses, budget, run);

    std::vector<RowRange> ranges;
    std::vector<Fragment> fragments;
    for (std::int64_t row = 0; row < rows_; row = ranges.back().end) {
      auto const end = budget.by_parts ? std::min(rows_, round_up(row + 1, part_rows())) : rows_;
      auto const rows = ranges.emplace_back(row, std::min(end, row + step)).size();
      auto const bytes = on_host ? rows * held : 0;
      fragments.push_back({rows, rows * stored, bytes, bytes});
    }
    auto read = [slicers = std::move(slicers), ranges](std::size_t fragment, Run&) {
      std::vector<ColumnRows> slices;
      slices.reserve(slicers.size());
      for (auto const& slicer : slicers) slices.push_back(slicer.slice(ranges[fragment]));
      return slices;
    };
    return plan_host_fragments(schema, std::move(fragments),
                               crosses ? "host memory through the pinned ring" : "memory, in place",
                               std::move(read), !on_host);
  }

 private:
  void check_column(FrameColumn const& column) const {
    auto const* chunks = std::get_if<Chunks>(&column.values);
    if (chunks != nullptr && ((*chunks)->length() != rows_ || device_.is_cuda())) {
      throw UsageError{text("column ", in_quotes(column.name), " must have ", rows_,
                            " rows, and be strided if it is on a GPU")};
    }
    auto const* values = std::get_if<StridedValues>(&column.values);
    if (values != nullptr && !is_flat(*values->type)) {
      throw UsageError{text("strided values cannot be ", *values->type)};
    }
  }

  [[nodiscard]] std::int64_t part_rows() const {
    constexpr std::int64_t most_parts = 4096;
    return std::max<std::int64_t>(1 << 14, ceil_div(rows_, most_parts));
  }

  /// Short enough for all threads to have some, where each fragment is one thread's work.
  [[nodiscard]] std::int64_t fragment_rows(std::int64_t bytes, bool crosses, Budget const& budget,
                                           Run& run) const {
    constexpr std::int64_t mebibyte = 1 << 20;
    auto const share = checked_bytes(rows_, bytes) / 4 / run.pool().size();
    auto wanted = crosses ? std::clamp(share, 2 * mebibyte, 32 * mebibyte) : 32 * mebibyte;
    if (device_.is_cuda() && device_ == run.device()) wanted = budget.fragment;
    auto const rows = std::min(wanted, budget.fragment) / bytes;
    return std::clamp<std::int64_t>(rows, 1, budget.fragment_rows);
  }

  /// The columns themselves, or copies on the host where they cannot be viewed as they are wanted.
  std::vector<FrameColumn> reachable_columns(arrow::Schema const& schema, Device device,
                                             bool& on_host) const {
    std::vector<FrameColumn> columns;
    bool needs_arrays = device_.is_cuda() && device_ != device;
    for (auto const& field : schema.fields()) {
      auto const& column = columns.emplace_back(columns_[numbers_.at(field->name())]);
      needs_arrays |= device_.is_cuda() && !is_flat(*field->type());
      if (!device_.is_cuda() && !is_flat(*field->type()) &&
          std::holds_alternative<StridedValues>(column.values)) {
        columns.back().values = copy_to_host(column.name);
      }
    }
    if (!needs_arrays) return columns;
    on_host = true;
    for (auto& column : columns) column.values = copy_to_host(column.name);
    return columns;
  }

  [[nodiscard]] Chunks copy_to_host(std::string const& name) const {
    Options options;
    options.device = device_;
    auto const alone = scan_frame({columns_[numbers_.at(name)]}, rows_, device_);
    auto const column = alone.to_table({name}, options).column(name).to_host();
    return std::make_shared<arrow::ChunkedArray>(arrow::MakeArray(column.data));
  }

  std::vector<FrameColumn> columns_;
  ColumnNames names_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::int64_t rows_;
  Device device_;
};

}  // namespace

Dataset scan_frame(std::vector<FrameColumn> columns, std::int64_t rows, Device device) {
  return Dataset{std::make_shared<FrameSource>(std::move(columns), rows, device)};
}

Dataset scan_frame(arrow::Table const& table) {
  std::vector<FrameColumn> columns;
  columns.reserve(table.num_columns());
  for (int i = 0; i < table.num_columns(); ++i) {
    columns.push_back({.name = table.field(i)->name(), .values = table.column(i)});
  }
  return scan_frame(std::move(columns), table.num_rows());
}

}  // namespace headrace
