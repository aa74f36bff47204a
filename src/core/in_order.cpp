#include "core/in_order.hpp"

#include <algorithm>

#include "headrace/error.hpp"

namespace headrace {

void InOrder::run(ThreadPool& pool, std::int64_t count, std::function<Worker()> const& make_worker,
                  std::function<void()> const& pulse) {
  count_ = count;
  most_ahead_ = 3 * std::int64_t{pool.limit()};
  std::unique_lock lock{mutex_, std::defer_lock};
  try {
    pulse();
    for (int i = 0; i < std::min<std::int64_t>(count, pool.limit()); ++i) {
      std::scoped_lock const counting{mutex_};
      pool.submit([&] { work(make_worker); });
      ++threads_;
    }
    auto const ends_soon = [this] {
      std::unique_lock waiting{mutex_};
      return ended_.wait_for(waiting, std::chrono::milliseconds{50}, [&] { return threads_ == 0; });
    };
    while (!ends_soon()) pulse();
  } catch (...) {
    fail();
  }
  lock.lock();
  ended_.wait(lock, [this] { return threads_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void InOrder::check() const {
  if (failed_) throw Error{"the work was stopped"};
}

void InOrder::work(std::function<Worker()> const& make_worker) {
  try {
    auto const worker = make_worker();
    std::unique_lock lock{mutex_};
    while (true) {
      advanced_.wait(lock, [this] { return failed_ || started_ < done_ + most_ahead_; });
      if (failed_ || started_ == count_) break;
      auto const task = started_++;
      lock.unlock();
      Step step;
      try {
        step = worker(task);
      } catch (...) {
        step = [failure = std::current_exception()] { std::rethrow_exception(failure); };
      }
      lock.lock();
      ready_.emplace(task, std::move(step));
      take_turns(lock);
    }
  } catch (...) {
    fail();
  }
  std::scoped_lock const lock{mutex_};
  if (--threads_ == 0) ended_.notify_all();
}

void InOrder::take_turns(std::unique_lock<std::mutex>& lock) {
  // While a step runs it is not in the map, so no other thread finds one whose turn it is.
  while (auto const next = ready_.extract(done_)) {
    if (failed_) return;
    lock.unlock();
    if (auto const step = std::exchange(next.mapped(), nullptr)) step();
    lock.lock();
    ++done_;
    advanced_.notify_all();
  }
}

void InOrder::fail() {
  std::scoped_lock const lock{mutex_};
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
  advanced_.notify_all();
}

}  // namespace headrace
