#include "pipeline/loader.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace headrace {

Loader::Loader(Plan const& plan, std::int64_t window_bytes, KeptPieces* store, Pulse pulse,
               Run& run)
    : plan_{&plan},
      window_bytes_{window_bytes},
      store_{store},
      pulse_{std::move(pulse)},
      run_{&run} {
  // The window fills only when decoding falls behind.
  auto const usual_window = std::min<std::int64_t>(window_bytes / 8 * 7, 2'000'000'000);
  bool const store_is_new = store != nullptr && store->bytes() == 0;
  run.allocator().reserve(
      plan.working_bytes(usual_window, run.most_flights(), store_is_new ? store->room() : 0));
}

Loader::~Loader() {
  abandoned_ = true;
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [this] { return tasks_running_ == 0; });
}

std::shared_ptr<Piece const> Loader::next() {
  pulse_(rows_given_);
  if (next_to_give_ == plan_->fragments().size()) return nullptr;
  fill_window();
  bool const is_in_flight = !flights_.empty() && flights_.front().fragment == next_to_give_;
  auto piece = is_in_flight ? nullptr : stored(next_to_give_);
  // It may have been dropped since the window passed it over.
  if (!piece && !is_in_flight) start(next_to_give_, true);
  if (!piece) piece = land_oldest();
  ++next_to_give_;
  rows_given_ += piece->rows();
  return piece;
}

std::shared_ptr<Piece const> Loader::stored(std::size_t fragment) const {
  return store_ != nullptr ? store_->find(fragment) : nullptr;
}

void Loader::fill_window() {
  auto const most_flights = run_->most_flights();
  auto const& fragments = plan_->fragments();
  for (; next_to_start_ < fragments.size(); ++next_to_start_) {
    if (stored(next_to_start_)) continue;
    auto const bytes = fragments[next_to_start_].working_bytes;
    if (!flights_.empty() &&
        (bytes_in_flight_ + bytes > window_bytes_ || std::ssize(flights_) >= most_flights)) {
      return;
    }
    start(next_to_start_, false);
  }
}

void Loader::start(std::size_t fragment, bool as_oldest) {
  auto load = plan_->load(fragment, *run_);
  // A load without tasks still needs a thread to finish it.
  auto const tasks = std::max(load->task_count(), 1);
  auto& flight = as_oldest ? flights_.emplace_front() : flights_.emplace_back();
  bytes_in_flight_ += plan_->fragments()[fragment].working_bytes;
  flight.fragment = fragment;
  flight.load = std::move(load);
  flight.tasks_left = tasks;
  for (int task = 0; task < tasks; ++task) {
    std::scoped_lock const lock{mutex_};
    run_->pool().submit([this, &flight, task] { run_task(flight, task); });
    ++tasks_running_;
  }
}

void Loader::run_task(Flight& flight, int task) noexcept {
  auto const attempt = [&](auto const& step) {
    try {
      if (!abandoned_) step();
    } catch (...) {
      // The first task's error wins, so that the message does not depend on timing.
      std::scoped_lock const lock{mutex_};
      if (flight.failure && flight.failed_task < task) return;
      flight.failure = std::current_exception();
      flight.failed_task = task;
    }
  };
  if (task < flight.load->task_count()) attempt([&] { flight.load->run_task(task); });

  std::unique_lock lock{mutex_};
  bool const last = --flight.tasks_left == 0;
  if (last && !flight.failure) {
    lock.unlock();
    attempt([&] { flight.load->finish(); });
    lock.lock();
  }
  flight.landed |= last;
  if (--tasks_running_ == 0 || last) changed_.notify_all();
}

std::shared_ptr<Piece const> Loader::land_oldest() {
  auto& flight = flights_.front();
  auto const landed_soon = [&] {
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, std::chrono::milliseconds{50}, [&] { return flight.landed; });
  };
  while (!landed_soon()) pulse_(rows_given_);
  if (flight.failure) std::rethrow_exception(flight.failure);

  auto piece = flight.load->take();
  auto const& fragment = plan_->fragments()[flight.fragment];
  auto& report = run_->report();
  report.bytes_read += fragment.stored_bytes;
  if (store_ != nullptr) {
    store_->offer(flight.fragment, piece);
    report.bytes_kept = std::max(report.bytes_kept, store_->bytes());
  }
  bytes_in_flight_ -= fragment.working_bytes;
  flights_.pop_front();
  return piece;
}

void for_each_piece(Plan const& plan, Budget const& budget, std::string_view task, Run& run,
                    std::function<void(Piece const&, std::int64_t)> const& write) {
  Run::Timer const reading{run, "read"};
  std::int64_t rows = 0;
  for (auto const& fragment : plan.fragments()) rows += fragment.rows;
  Loader loader{plan, budget.window, nullptr, [&](auto done) { run.progress(task, done, rows); },
                run};
  std::int64_t row = 0;
  while (auto const piece = loader.next()) {
    Run::Timer const decoding{run, "decode"};
    write(*piece, row);
    row += piece->rows();
  }
}

}  // namespace headrace
