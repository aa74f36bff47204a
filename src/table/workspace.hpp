#pragma once

#include <cstdint>
#include <functional>

#include "core/queue.hpp"
#include "core/thread_pool.hpp"
#include "memory/buffer.hpp"
#include "table/array_ops.hpp"

namespace headrace {

/// What work on arrays needs: a device's queue, memory and threads.
struct Workspace {
  Queue queue;
  Allocator* allocator = nullptr;
  ThreadPool* pool = nullptr;
  /// Gives the memory of the arrays that are made.
  std::function<Buffer(std::int64_t)> output;

  static Workspace for_scratch(Queue queue, Allocator& allocator, ThreadPool& pool);
  static Workspace for_results(Queue queue, Allocator& allocator, ThreadPool& pool);

  [[nodiscard]] Device device() const { return queue.device(); }

  void run_async(ops::Op const& op, std::int64_t items, int lanes = 1) const;

  /// Turns the lengths in `offsets[1..rows]` into Arrow's offsets, and returns the last.
  [[nodiscard]] std::int64_t sum_lengths(Buffer const& offsets, std::int64_t rows) const;
};

}  // namespace headrace
