#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "headrace/device.hpp"

namespace headrace {

/// The cores that affinity and the container's CPU quota leave to this process.
int usable_cores();

/// Threads that belong to one call: none outlives it, so a later fork is safe.
/// They start as work arrives, with `device` current.
class ThreadPool {
 public:
  ThreadPool(int threads, Device device);
  ThreadPool(ThreadPool const&) = delete;
  ThreadPool& operator=(ThreadPool const&) = delete;
  ~ThreadPool();

  /// How many threads compute at once.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int limit() const { return limit_; }
  /// Lets there be this many, for tasks that mostly wait.
  void allow(int threads) { limit_ = std::max(limit_.load(), threads); }

  /// Tasks start in the order given, and must not throw.
  void submit(std::function<void()> task);

  /// Runs `body(0..count)` ahead of submitted tasks, on the calling thread too.
  /// If some throw, the exception of the lowest index reaches the caller.
  void parallel_for(std::int64_t count, std::function<void(std::int64_t)> const& body);

 private:
  void enqueue(std::function<void()> task, bool urgent);
  void work();

  int size_;
  std::atomic<int> limit_;
  Device device_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace headrace
