#include "pipeline/run.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

int thread_count(Options const& options) {
  constexpr int most_threads = 1024;
  // More readers than this cannot make the link faster, and each pins a ring.
  constexpr int most_default_readers = 32;
  if (!options.threads) {
    return std::min(usable_cores(), options.device.is_cuda() ? most_default_readers : most_threads);
  }
  if (*options.threads < 1 || *options.threads > most_threads) {
    throw UsageError{text("threads must be from 1 to ", most_threads, ", not ", *options.threads)};
  }
  return *options.threads;
}

Budget gpu_budget(std::int64_t total) {
  Budget budget;
  budget.batch = std::min(total / 10, 1024 * mebibyte);
  // Beyond 2 GiB a window helps only while large pages decompress, so the Store gets most.
  budget.window =
      std::min(total - 2 * budget.batch, std::clamp(total / 4, 2048 * mebibyte, 6144 * mebibyte));
  // Two at least must fit, for one to be read while the other is decoded.
  budget.fragment = std::min(budget.window / 2, 1024 * mebibyte);
  budget.store = total - 2 * budget.batch - budget.window;
  return budget;
}

/// The page cache is the CPU's Store.
constexpr Budget cpu_budget{
    .window = 64 * mebibyte, .fragment = 512 * mebibyte, .batch = 32 * mebibyte, .store = 0};

}  // namespace

Run::Run(Options options)
    : options_{std::move(options)},
      report_{options_.report != nullptr ? options_.report : &unwanted_report_},
      scope_{options_.device},
      allocator_{options_.device},
      queue_{options_.device},
      pool_{thread_count(options_), options_.device} {
  // Work on the host may lead up to a call for a GPU, or follow it.
  if (report_->device.empty() || device().is_cuda()) report_->device = device().name();
}

Run::~Run() {
  enter_stage({});
  report_->peak_bytes = std::max(report_->peak_bytes, allocator_.peak_bytes());
}

Budget Run::budget(std::int64_t reserved) const {
  auto budget = cpu_budget;
  if (device().is_cuda()) {
    auto const spare = std::max(cuda::free_bytes() - reserved, 256 * mebibyte);
    budget =
        gpu_budget(options_.device_limit ? std::min(*options_.device_limit, spare) : spare / 2);
  }
  budget.fragment = std::max<std::int64_t>(options_.fragment_bytes.value_or(budget.fragment), 1);
  budget.batch = options_.batch_bytes.value_or(budget.batch);
  return budget;
}

void Run::expect_latency() {
  constexpr int requests_at_once = 32;
  if (!options_.threads) pool_.allow(requests_at_once);
}

void Run::progress(std::string_view task, std::int64_t rows_done, std::int64_t rows) const {
  if (options_.on_progress) options_.on_progress(task, rows_done, rows);
}

std::string_view Run::enter_stage(std::string_view stage) {
  auto const now = std::chrono::steady_clock::now();
  report_->add_time(stage_, std::chrono::duration<double>(now - stage_start_).count());
  stage_start_ = now;
  return std::exchange(stage_, stage);
}

}  // namespace headrace
