#include "pipeline/host_plan.hpp"

#include <arrow/array.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "core/cleanup.hpp"
#include "core/recycler.hpp"
#include "pipeline/shipment.hpp"
#include "table/conform.hpp"

namespace headrace {
namespace {

class HostLoad final : public Load {
 public:
  HostLoad(std::function<std::vector<ColumnRows>()> read, std::int64_t rows,
           arrow::Schema const& schema, bool in_place, Run& run)
      : read_{std::move(read)}, rows_{rows}, schema_{&schema}, in_place_{in_place}, run_{&run} {}

  HostLoad(HostLoad const&) = delete;
  HostLoad& operator=(HostLoad const&) = delete;
  ~HostLoad() override {
    ignoring_failure([this] { wait(); });
  }

  [[nodiscard]] int task_count() const override { return 1; }

  void run_task(int /*task*/) override {
    columns_ = read_();
    if (in_place_) return;
    auto const device = run_->device();
    auto const ring = borrow<PinnedRing>(device);
    values_ = ship_values(columns_, rows_, schema_->fields(), *ring, run_->allocator());
    array_bytes_ = ship_arrays(columns_, device, *ring, run_->allocator()).size;
    // The ring's mark moves on with its next upload, so a stream takes its place now.
    queue_.emplace(device);
    cuda::wait_async(queue_->stream(), ring->mark());
  }

  void finish() override {}

  std::shared_ptr<Piece const> take() override {
    if (in_place_) return MemoryPiece::of(std::move(columns_), rows_, *run_);
    wait();
    return std::make_shared<MemoryPiece>(std::move(columns_), rows_, values_,
                                         values_.size + array_bytes_);
  }

 private:
  void wait() {
    if (queue_) queue_->synchronize();
    queue_.reset();
  }

  std::function<std::vector<ColumnRows>()> read_;
  std::int64_t rows_;
  arrow::Schema const* schema_;
  bool in_place_;
  Run* run_;
  std::vector<ColumnRows> columns_;
  Buffer values_;
  std::int64_t array_bytes_ = 0;
  std::optional<Queue> queue_;
};

class HostPlan final : public Plan {
 public:
  HostPlan(std::shared_ptr<arrow::Schema> schema, std::vector<Fragment> fragments,
           std::string route, ReadColumns read, bool in_place)
      : schema_{std::move(schema)},
        fragments_{std::move(fragments)},
        route_{std::move(route)},
        read_{std::move(read)},
        in_place_{in_place} {}

  [[nodiscard]] std::vector<Fragment> const& fragments() const override { return fragments_; }

  [[nodiscard]] std::vector<Route> routes() const override {
    if (schema_->num_fields() == 0) return {};
    return {{.name = route_, .reason = {}, .columns = schema_->field_names()}};
  }

  std::unique_ptr<Load> load(std::size_t fragment, Run& run) const override {
    return std::make_unique<HostLoad>([this, fragment, &run] { return read_(fragment, run); },
                                      fragments_[fragment].rows, *schema_,
                                      in_place_ || !run.device().is_cuda(), run);
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<Fragment> fragments_;
  std::string route_;
  ReadColumns read_;
  bool in_place_;
};

}  // namespace

std::unique_ptr<Plan const> plan_host_fragments(std::shared_ptr<arrow::Schema> schema,
                                                std::vector<Fragment> fragments, std::string route,
                                                ReadColumns read, bool in_place) {
  return std::make_unique<HostPlan>(std::move(schema), std::move(fragments), std::move(route),
                                    std::move(read), in_place);
}

ColumnRows conform_rows(arrow::ArrayVector const& arrays, TypePointer const& wanted) {
  // A view converts flat values as it reads them.
  auto type = wanted;
  if (auto const own = plain_type(widen_offsets(arrays.front()->type()));
      is_flat(*wanted) && is_flat(*own)) {
    type = own;
  }
  auto const conformed = conform_all(arrays, type);
  bool const usable = is_flat(*type) && conformed.size() == 1;
  return ColumnRows::of(usable ? conformed.front()->data() : compact(conformed), *wanted);
}

}  // namespace headrace
