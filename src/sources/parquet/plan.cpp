#include "sources/parquet/plan.hpp"

#include <arrow/type.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "sources/parquet/load.hpp"
#include "sources/parquet/split.hpp"

namespace headrace::pq {
namespace {

char const* route_name(ChunkPlan const& chunk, Device device) {
  if (chunk.constant) return "from the folder's name";
  switch (chunk.path) {
    case Path::absent:
      return "null where a file lacks the column";
    case Path::device_codec:
      return "GPU decode";
    case Path::host_codec:
      return device.is_cuda() ? "host decompression, GPU decode" : "CPU decode";
    default:
      return "Arrow on the host";
  }
}

class ParquetPlan final : public Plan {
 public:
  ParquetPlan(std::span<Footer const> footers, std::shared_ptr<arrow::Schema> schema,
              Budget const& budget, Run& run)
      : schema_{std::move(schema)}, device_{run.device()} {
    std::vector<std::pair<Footer const*, int>> groups;
    for (auto const& footer : footers) {
      for (int i = 0; i < footer.metadata->num_row_groups(); ++i) groups.emplace_back(&footer, i);
    }
    std::vector<std::vector<FragmentPlan>> by_group(groups.size());
    run.pool().parallel_for(std::ssize(groups), [&](std::int64_t i) {
      auto whole = plan_row_group(*groups[i].first, groups[i].second, *schema_, device_);
      by_group[i] = split_row_group(std::move(whole), budget, run.pool());
    });
    for (auto& parts : by_group) std::ranges::move(parts, std::back_inserter(plans_));
    for (auto const& plan : plans_) fragments_.push_back(plan.summary());
  }

  [[nodiscard]] std::vector<Fragment> const& fragments() const override { return fragments_; }

  [[nodiscard]] std::vector<Route> routes() const override {
    std::map<std::pair<std::string_view, std::string_view>, std::vector<bool>> taken;
    FragmentPlan const* before = nullptr;
    for (auto const& plan : plans_) {
      for (std::size_t column = 0; column < plan.chunks.size(); ++column) {
        auto const& chunk = plan.chunks[column];
        if (before != nullptr && chunk.path < Path::arrow_to_pages &&
            before->chunks[column].path == chunk.path &&
            before->chunks[column].reason == chunk.reason) {
          continue;
        }
        auto& columns = taken[{route_name(chunk, device_), chunk.reason}];
        columns.resize(plan.chunks.size());
        columns[column] = true;
      }
      before = &plan;
    }
    std::vector<Route> routes;
    for (auto const& [way, columns] : taken) {
      auto& route = routes.emplace_back();
      route.name = way.first;
      route.reason = way.second;
      for (int column = 0; column < schema_->num_fields(); ++column) {
        if (columns[column]) route.columns.push_back(schema_->field(column)->name());
      }
    }
    return routes;
  }

  std::unique_ptr<Load> load(std::size_t fragment, Run& run) const override {
    return load_fragment(plans_[fragment], run);
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  Device device_;
  std::vector<FragmentPlan> plans_;
  std::vector<Fragment> fragments_;
};

}  // namespace

std::unique_ptr<Plan const> plan_files(std::span<Footer const> footers,
                                       std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                       Run& run) {
  return std::make_unique<ParquetPlan>(footers, std::move(schema), budget, run);
}

}  // namespace headrace::pq
