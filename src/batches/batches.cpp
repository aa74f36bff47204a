#include "headrace/batches.hpp"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include "batches/dealer.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

std::vector<OutputLayout> lay_out(std::vector<BatchOutput> outputs) {
  if (outputs.empty()) throw UsageError{"batches need something to give"};
  std::vector<OutputLayout> layouts;
  auto const rows = outputs.front().data.num_rows();
  for (auto& output : outputs) {
    if (output.data.num_rows() != rows) {
      throw UsageError{text("the data has ", rows, " rows, but ", output.data.num_rows(),
                            " are given to go with them")};
    }
    layouts.emplace_back(std::move(output));
  }
  return layouts;
}

/// Text takes what it does in its source. The device and the limits must not change this.
std::int64_t measure_row(OutputLayout const& layout, Options const& options) {
  auto const& source = layout.output.data.source();
  auto const is_fixed = [](auto const& field) {
    return arrow::is_fixed_width(field->type()->id());
  };
  if (layout.output.shape != BatchOutput::Shape::table ||
      std::ranges::all_of(layout.schema->fields(), is_fixed)) {
    return layout.row_bytes;
  }
  Options plain;
  plain.threads = options.threads;
  Run run{plain};
  auto const plan = source.plan(layout.schema, Budget::of_a_large_host(), run);
  std::int64_t bytes = 0;
  for (auto const& fragment : plan->fragments()) bytes += fragment.piece_bytes;
  return std::max(layout.row_bytes, bytes / std::max<std::int64_t>(source.num_rows(), 1));
}

std::int64_t rows_in(std::int64_t bytes, std::int64_t row_bytes) {
  return std::bit_floor<std::uint64_t>(std::max<std::int64_t>(bytes / row_bytes, 1));
}

/// Up to four draws exist at once.
std::int64_t draw_bytes(Options const& options) {
  bool const on_gpu = options.device.is_cuda();
  std::int64_t const usual = on_gpu ? 256 << 20 : 16 << 20;
  auto const limit = on_gpu ? options.device_limit : options.host_limit;
  return limit ? std::min(usual, *limit / 32) : usual;
}

}  // namespace

class Batches::Epoch {
 public:
  Epoch(std::vector<BatchOutput> outputs, BatchSpec const& spec, Options options)
      : layouts_{lay_out(std::move(outputs))},
        options_{std::move(options)},
        row_bytes_{measure_row(layouts_.front(), options_)},
        held_bytes_{std::max(row_bytes_, decoded_row_bytes(layouts_.front().output.data.source(),
                                                           *layouts_.front().schema))},
        draw_rows_{rows_in(draw_bytes(options_), held_bytes_)},
        schedule_{layouts_.front().output.data.source().parts(), spec, window_rows(spec)},
        draw_steps_{std::clamp<std::int64_t>(draw_rows_ / spec.batch_size, 1, 256)},
        step_{spec.first_step} {
    if (step_ < 0) throw UsageError{text("there is no step ", step_)};
  }

  Epoch(Epoch const&) = delete;
  Epoch& operator=(Epoch const&) = delete;
  ~Epoch() { close(); }

  [[nodiscard]] Schedule const& schedule() const { return schedule_; }

  std::optional<Step> next() {
    if (is_inherited()) throw UsageError{"batches cannot be taken in a forked process"};
    std::scoped_lock const one_consumer{consumer_mutex_};
    if (!closed_ && step_ < schedule_.steps()) {
      if (!producer_.joinable()) producer_ = std::thread{[this, first = step_] { produce(first); }};
      if (at_hand_.empty()) wait_for_steps();
    }
    if (closed_ || at_hand_.empty()) {
      stop_producer();
      clear();
      return std::nullopt;
    }
    auto step = std::move(at_hand_.front());
    at_hand_.pop_front();
    ++step_;
    return step;
  }

  void close() {
    if (is_inherited()) return;
    stop_producer();
    std::scoped_lock const one_consumer{consumer_mutex_};
    clear();
  }

  /// A forked child has neither the threads nor the GPU.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

 private:
  void stop_producer() {
    std::scoped_lock const lock{mutex_};
    closed_ = true;
    changed_.notify_all();
  }

  void clear() {
    if (producer_.joinable()) producer_.join();
    ready_.clear();
    at_hand_.clear();
  }

  struct Closed : std::exception {};

  [[nodiscard]] std::int64_t window_rows(BatchSpec const& spec) const {
    if (!spec.shuffle) return draw_rows_;
    return spec.window.value_or(
        std::min<std::int64_t>(rows_in(std::int64_t{4} << 30, row_bytes_), 1 << 22));
  }

  void wait_for_steps() {
    std::unique_lock lock{mutex_};
    auto const has_news = [this] { return !ready_.empty() || failure_ || closed_; };
    while (!changed_.wait_for(lock, std::chrono::milliseconds{50}, has_news)) {
      lock.unlock();
      if (options_.on_progress) options_.on_progress("Batches", step_, schedule_.steps());
      lock.lock();
    }
    if (closed_) return;
    if (ready_.empty()) std::rethrow_exception(failure_);
    std::ranges::move(ready_.front(), std::back_inserter(at_hand_));
    ready_.pop_front();
    if (options_.report != nullptr) *options_.report = report_;
    changed_.notify_all();
  }

  void produce(std::int64_t first_step) noexcept {
    try {
      // The caller's callback and report are for its own thread.
      auto options = options_;
      options.on_progress = nullptr;
      options.report = nullptr;
      Run run{options};
      auto const pulse = [this](std::int64_t) {
        if (closed_) throw Closed{};
      };
      Dealer const dealer{.layouts = layouts_,
                          .schedule = &schedule_,
                          .row_bytes = held_bytes_,
                          .draw_steps = draw_steps_,
                          .pulse = pulse,
                          .hand_over = [&](auto steps) { hand_over(std::move(steps), run); },
                          .run = &run};
      dealer.deal_from(first_step);
    } catch (...) {
      std::scoped_lock const lock{mutex_};
      failure_ = std::current_exception();
      changed_.notify_all();
    }
  }

  void hand_over(std::vector<Step> steps, Run& run) {
    constexpr std::size_t most_ready = 2;
    Run::Timer const timer{run, "wait for the consumer"};
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [this] { return closed_ || ready_.size() < most_ready; });
    if (closed_) throw Closed{};
    ready_.push_back(std::move(steps));
    run.note_store();
    report_ = run.report();
    changed_.notify_all();
  }

  std::vector<OutputLayout> layouts_;
  Options options_;
  std::int64_t row_bytes_;   ///< Decides the window, and so the order.
  std::int64_t held_bytes_;  ///< Of a row too, for the budget.
  std::int64_t draw_rows_;
  Schedule schedule_;
  std::int64_t draw_steps_;

  pid_t process_ = getpid();

  std::mutex consumer_mutex_;
  std::int64_t step_;
  std::deque<Step> at_hand_;
  std::thread producer_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> closed_ = false;
  std::deque<std::vector<Step>> ready_;
  Report report_;
  std::exception_ptr failure_;
};

Batches::Batches(std::vector<BatchOutput> outputs, BatchSpec const& spec, Options const& options)
    : epoch_{std::make_unique<Epoch>(std::move(outputs), spec, options)} {}

Batches::Batches(Batches&&) noexcept = default;
Batches& Batches::operator=(Batches&&) noexcept = default;

Batches::~Batches() {
  if (epoch_ && epoch_->is_inherited()) std::ignore = epoch_.release();
}

std::int64_t Batches::steps() const { return epoch_->schedule().steps(); }

std::uint64_t Batches::fingerprint() const { return epoch_->schedule().fingerprint(); }

std::optional<Step> Batches::next() { return epoch_->next(); }

void Batches::close() { epoch_->close(); }

}  // namespace headrace
