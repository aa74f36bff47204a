#include "core/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <fstream>
#include <memory>
#include <utility>

#include "core/cleanup.hpp"
#include "core/cuda.hpp"
#include "core/team.hpp"

namespace headrace {
namespace {

/// Shared with the helpers, some of which start only after the loop is over.
class Loop {
 public:
  Loop(std::int64_t count, std::function<void(std::int64_t)> const& body)
      : count_{count}, failed_at_{count}, body_{&body} {}

  void help() {
    for (auto index = next_++; index < count_; index = next_++) {
      try {
        if (index < failed_at_) (*body_)(index);
      } catch (...) {
        std::scoped_lock const lock{mutex_};
        if (index < failed_at_) {
          failed_at_ = index;
          failure_ = std::current_exception();
        }
      }
      if (++done_ == count_) done_.notify_all();
    }
  }

  void wait() {
    for (auto done = done_.load(); done < count_; done = done_.load()) done_.wait(done);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::int64_t count_;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> done_ = 0;
  std::atomic<std::int64_t> failed_at_;
  std::function<void(std::int64_t)> const* body_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  auto cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                   ? CPU_COUNT(&allowed)
                   : static_cast<int>(std::thread::hardware_concurrency());
  int quota = 0;
  int period = 0;
  if (std::ifstream{"/sys/fs/cgroup/cpu.max"} >> quota >> period) {
    cores = std::min(cores, ceil_div(quota, period));
  }
  return std::max(cores, 1);
}

ThreadPool::ThreadPool(int threads, Device device)
    : size_{threads}, limit_{threads}, device_{device} {}

ThreadPool::~ThreadPool() {
  {
    std::scoped_lock const lock{mutex_};
    stopping_ = true;
  }
  wake_.notify_all();
}

void ThreadPool::submit(std::function<void()> task) { enqueue(std::move(task), false); }

void ThreadPool::parallel_for(std::int64_t count, std::function<void(std::int64_t)> const& body) {
  auto const loop = std::make_shared<Loop>(count, body);
  for (std::int64_t helper = 1; helper < std::min<std::int64_t>(count, limit_); ++helper) {
    // A helper that cannot be started only makes the loop slower.
    ignoring_failure([&] { enqueue([loop] { loop->help(); }, true); });
  }
  loop->help();
  loop->wait();
}

void ThreadPool::enqueue(std::function<void()> task, bool urgent) {
  {
    std::scoped_lock const lock{mutex_};
    if (tasks_.size() >= idle_ && std::ssize(threads_) < limit_) {
      threads_.emplace_back([this] { work(); });
    }
    tasks_.insert(urgent ? tasks_.begin() : tasks_.end(), std::move(task));
  }
  wake_.notify_one();
}

void ThreadPool::work() {
  // If this fails, so does the first CUDA call of a task, which can report it.
  if (device_.is_cuda()) ignoring_failure([this] { cuda::set_device(device_.ordinal()); });
  while (true) {
    std::function<void()> task;
    {
      std::unique_lock lock{mutex_};
      ++idle_;
      wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
      --idle_;
      if (tasks_.empty()) return;
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    task();
  }
}

}  // namespace headrace
