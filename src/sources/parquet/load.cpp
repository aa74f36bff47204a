#include "sources/parquet/load.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "core/cleanup.hpp"
#include "core/recycler.hpp"
#include "headrace/error.hpp"
#include "pipeline/shipment.hpp"
#include "sources/parquet/arrow_column.hpp"
#include "sources/parquet/page_reading.hpp"
#include "sources/parquet/piece.hpp"

namespace headrace::pq {
namespace {

/// One read of neighbouring extents, or one column for Arrow.
struct Task {
  Path path = Path::absent;
  int column = 0;
  std::vector<Extent> extents;
  std::int64_t bytes = 0;

  [[nodiscard]] bool can_add(Extent const& extent, Path its_path, std::int64_t most_bytes) const {
    // Some writers leave a copy of the metadata after each chunk.
    constexpr std::int64_t widest_gap = 512;
    auto const gap = extent.offset - extents.back().end();
    return its_path == path && gap >= 0 && gap <= widest_gap && bytes + extent.size <= most_bytes;
  }
};

std::vector<Task> plan_tasks(FragmentPlan const& plan) {
  auto extents = plan.extents;
  std::ranges::sort(extents, {}, &Extent::offset);
  // Long tasks fill the pinned slots well, and short ones spread a small fragment over the threads.
  auto const most_bytes =
      std::clamp<std::int64_t>(plan.summary().stored_bytes / 32, 2 << 20, 8 << 20);
  std::vector<Task> tasks;
  for (auto const& extent : extents) {
    auto const path = plan.chunks[extent.column].path;
    if (tasks.empty() || !tasks.back().can_add(extent, path, most_bytes))
      tasks.emplace_back().path = path;
    tasks.back().extents.push_back(extent);
    tasks.back().bytes += extent.size;
  }
  for (int column = 0; column < std::ssize(plan.chunks); ++column) {
    auto const& chunk = plan.chunks[column];
    bool const is_array =
        chunk.kind == ValueKind::absent && !is_flat(*plan.schema->field(column)->type());
    if (!is_array && !chunk.by_arrow()) continue;
    tasks.push_back({.path = is_array ? Path::arrow_to_arrays : chunk.path,
                     .column = column,
                     .extents = {},
                     .bytes = chunk.decoded_bytes});
  }
  // The longest first, so that the threads finish together.
  std::ranges::stable_sort(tasks, std::greater{}, &Task::bytes);
  return tasks;
}

class ParquetLoad final : public Load {
 public:
  ParquetLoad(FragmentPlan const& plan, Run& run)
      : plan_{&plan},
        run_{&run},
        file_{plan.footer->stamp},
        queue_{run.device()},
        tasks_{plan_tasks(plan)},
        sets_(tasks_.size()),
        arrays_(plan.chunks.size()) {}

  ParquetLoad(ParquetLoad const&) = delete;
  ParquetLoad& operator=(ParquetLoad const&) = delete;

  /// Unless the piece was taken, copies and kernels may still be using the buffers.
  ~ParquetLoad() override {
    if (taken_) return;
    ignoring_failure([this] {
      wait_for_uploads_async();
      queue_.synchronize();
    });
  }

  [[nodiscard]] int task_count() const override { return static_cast<int>(tasks_.size()); }

  void run_task(int number) override {
    try {
      read(number);
    } catch (DataError const&) {
      // What looks like damage may be another version's bytes.
      file_.check_unchanged();
      throw;
    }
  }

  void read(int number) {
    auto const& task = tasks_[number];
    auto& set = sets_[number];
    auto& allocator = run_->allocator();
    auto const device = queue_.device();
    if (task.path == Path::arrow_to_arrays) {
      ColumnRows column{.values = {}, .array = read_array(*plan_, task.column, file_), .owner = {}};
      if (device.is_cuda()) {
        auto const ring = borrow<PinnedRing>(device);
        set.data = ship_arrays({&column, 1}, device, *ring, allocator);
        set.uploaded = ring->mark();
      }
      arrays_[task.column] = column.array;
    } else if (task.path == Path::device_codec) {
      set = ship_pages(*plan_, task.extents, file_, device, allocator);
    } else {
      set = task.path == Path::host_codec
                ? decompress_pages(*plan_, task.extents, file_, allocator, run_->pool())
                : read_as_pages(*plan_, task.column, file_, allocator);
      if (device.is_cuda()) upload_pages(set, device, allocator);
    }
  }

  void finish() override {
    file_.check_unchanged();
    wait_for_uploads_async();
    piece_ = std::make_shared<ParquetPiece>(*plan_, sets_, arrays_, queue_, *run_);
  }

  std::shared_ptr<Piece const> take() override {
    piece_->check(queue_);
    taken_ = true;
    return std::move(piece_);
  }

 private:
  void wait_for_uploads_async() const {
    // Each thread's sets share a few events.
    std::set<cuda::Event> events;
    for (auto const& set : sets_) {
      if (set.uploaded) events.insert(set.uploaded);
    }
    for (auto const& event : events) cuda::wait_async(queue_.stream(), event);
  }

  FragmentPlan const* plan_;
  Run* run_;
  File file_;
  Queue queue_;
  std::vector<Task> tasks_;
  std::vector<PageSet> sets_;
  arrow::ArrayDataVector arrays_;
  std::shared_ptr<ParquetPiece> piece_;
  bool taken_ = false;
};

}  // namespace

std::unique_ptr<Load> load_fragment(FragmentPlan const& plan, Run& run) {
  return std::make_unique<ParquetLoad>(plan, run);
}

}  // namespace headrace::pq
