#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>

#include "pipeline/kept_pieces.hpp"
#include "pipeline/run.hpp"
#include "pipeline/source.hpp"

namespace headrace {

/// One pass over a plan: pieces come in order while later ones are being read.
class Loader {
 public:
  /// Gets the rows given so far, before each piece and during waits. It may throw to stop the pass.
  using Pulse = std::function<void(std::int64_t rows)>;

  /// Pieces in `store` are not read again, and the others are offered to it. It may be null.
  Loader(Plan const& plan, std::int64_t window_bytes, KeptPieces* store, Pulse pulse, Run& run);
  Loader(Loader const&) = delete;
  Loader& operator=(Loader const&) = delete;
  ~Loader();

  /// Null at the end. Let go of a piece before asking for the next, whose room it takes up.
  std::shared_ptr<Piece const> next();

 private:
  struct Flight {
    std::size_t fragment = 0;
    std::unique_ptr<Load> load;
    int tasks_left = 0;
    int failed_task = 0;
    std::exception_ptr failure;
    bool landed = false;
  };

  void fill_window();
  void start(std::size_t fragment, bool as_oldest);
  void run_task(Flight& flight, int task) noexcept;
  std::shared_ptr<Piece const> land_oldest();
  [[nodiscard]] std::shared_ptr<Piece const> stored(std::size_t fragment) const;

  Plan const* plan_;
  std::int64_t window_bytes_;
  KeptPieces* store_;
  Pulse pulse_;
  Run* run_;

  std::size_t next_to_start_ = 0;
  std::size_t next_to_give_ = 0;
  std::int64_t bytes_in_flight_ = 0;
  std::int64_t rows_given_ = 0;
  std::deque<Flight> flights_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t tasks_running_ = 0;
  std::atomic<bool> abandoned_ = false;
};

/// Calls `write(piece, first_row)` for each piece in order, reporting progress as `task`.
void for_each_piece(Plan const& plan, Budget const& budget, std::string_view task, Run& run,
                    std::function<void(Piece const&, std::int64_t)> const& write);

}  // namespace headrace
