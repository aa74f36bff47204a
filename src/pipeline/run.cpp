#include "pipeline/run.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "store/ledger.hpp"

namespace headrace {
namespace {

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

}  // namespace

Run::Run(Options options)
    : options_{std::move(options)},
      report_{options_.report != nullptr ? options_.report : &unwanted_report_},
      scope_{options_.device},
      allocator_{options_},
      queue_{options_.device},
      pool_{thread_count(options_), options_.device} {
  // Work on the host may lead up to a call for a GPU, or follow it.
  if (report_->device.empty() || device().is_cuda()) report_->device = device().name();
}

Run::~Run() {
  enter_stage({});
  note_store();
}

Budget Run::budget(Demand const& demand) {
  auto const now = stored();
  Timer const timer{*this, now.gpu + now.host > 0 ? "store" : stage_};
  return Budget::claim(options_, demand);
}

void Run::note_store() {
  auto const now = stored();
  most_stored_ = std::max<std::int64_t>(most_stored_, ledger().in_memory(device()).bytes());
  report_->peak_bytes = std::max(report_->peak_bytes, allocator_.peak_bytes() + most_stored_);
  report_->peak_host_bytes = std::max(report_->peak_host_bytes, now.host);
  report_->peak_disk_bytes = std::max(report_->peak_disk_bytes, now.disk);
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
