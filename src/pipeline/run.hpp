#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string_view>

#include "core/cuda.hpp"
#include "core/queue.hpp"
#include "core/thread_pool.hpp"
#include "headrace/options.hpp"
#include "memory/buffer.hpp"
#include "pipeline/budget.hpp"
#include "store/block.hpp"
#include "table/workspace.hpp"

namespace headrace {

/// The same options for work on the host that leads up to a call.
inline Options on_host(Options options) {
  options.device = {};
  return options;
}

/// The threads, memory and records of one call. Timers and progress are the calling thread's.
class Run {
 public:
  explicit Run(Options options);
  Run(Run const&) = delete;
  Run& operator=(Run const&) = delete;
  ~Run();

  [[nodiscard]] Options const& options() const { return options_; }
  [[nodiscard]] Device device() const { return options_.device; }
  /// Where decoding goes.
  [[nodiscard]] Queue const& queue() const { return queue_; }
  Allocator& allocator() { return allocator_; }
  ThreadPool& pool() { return pool_; }
  Workspace for_scratch() { return Workspace::for_scratch(queue_, allocator_, pool_); }
  Workspace for_results() { return Workspace::for_results(queue_, allocator_, pool_); }
  Report& report() { return *report_; }

  /// Adds threads that will mostly wait for a network, unless the caller has set their number.
  void expect_latency();

  /// How many fragments may be on their way at once. Each holds a file open.
  [[nodiscard]] int most_flights() const { return std::clamp(3 * pool_.limit(), 4, 96); }

  Budget budget(Demand const& demand = {});
  StoreAccess store_access(Budget const& budget) {
    return {.allocator = &allocator_, .pool = &pool_, .ceilings = budget.store};
  }
  /// Brings the report's peaks up to date.
  void note_store();

  /// Throws whatever the caller's callback throws.
  void progress(std::string_view task, std::int64_t rows_done, std::int64_t rows) const;

  /// Books its lifetime to a stage, less that of stages inside it.
  class Timer {
   public:
    Timer(Run& run, std::string_view stage) : run_{&run}, outer_{run.enter_stage(stage)} {}
    Timer(Timer const&) = delete;
    Timer& operator=(Timer const&) = delete;
    ~Timer() { run_->enter_stage(outer_); }

   private:
    Run* run_;
    std::string_view outer_;
  };

 private:
  /// Returns the stage that was left.
  std::string_view enter_stage(std::string_view stage);

  Options options_;
  Report unwanted_report_;
  Report* report_;
  std::int64_t most_stored_ = 0;  ///< On the device.
  std::string_view stage_ = "plan";
  std::chrono::steady_clock::time_point stage_start_ = std::chrono::steady_clock::now();
  cuda::DeviceScope scope_;
  Allocator allocator_;
  Queue queue_;
  ThreadPool pool_;
};

}  // namespace headrace
