#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "core/thread_pool.hpp"

namespace headrace {

/// Work on all of a pool's threads whose results are used in order, by one thread at a time.
/// No thread waits for its turn: the one that finishes the next step does all that are ready.
class InOrder {
 public:
  /// What is left of a task, to be done in its turn.
  using Step = std::function<void()>;
  using Worker = std::function<Step(std::int64_t task)>;

  /// Each thread makes a worker of its own. The calling thread only calls `pulse`, which may throw.
  /// Of the tasks' exceptions, the first in their order reaches the caller.
  void run(ThreadPool& pool, std::int64_t count, std::function<Worker()> const& make_worker,
           std::function<void()> const& pulse);

  /// For long tasks to call now and then. Throws once the run has failed.
  void check() const;

 private:
  void work(std::function<Worker()> const& make_worker);
  void take_turns(std::unique_lock<std::mutex>& lock);
  void fail();

  std::mutex mutex_;
  std::condition_variable advanced_;
  std::condition_variable ended_;
  std::map<std::int64_t, Step> ready_;
  std::int64_t count_ = 0;
  std::int64_t most_ahead_ = 0;
  std::int64_t started_ = 0;
  std::int64_t done_ = 0;
  int threads_ = 0;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
};

}  // namespace headrace
