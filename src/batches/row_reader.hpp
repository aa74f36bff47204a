#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/loader.hpp"

namespace headrace {

/// Goes through ranges of a plan's rows in any order, reading ahead.
class RowReader {
 public:
  RowReader(std::unique_ptr<Plan const> plan, std::span<RowRange const> ranges,
            std::int64_t window_bytes, Loader::Pulse pulse, Run& run);

  /// The next rows, of a plan for a matrix.
  void read_matrix(std::int64_t rows, MatrixTarget target);
  /// The next rows, as `join` leaves them, in working memory.
  arrow::ArrayDataVector read_columns(std::int64_t rows,
                                      std::shared_ptr<arrow::Schema> const& schema);

 private:
  /// Calls `use(rows of the piece, rows before them)` until there have been `rows`.
  template <class Use>
  void advance(std::int64_t rows, Use const& use);

  Run* run_;
  std::vector<RowRange> wanted_;  ///< Of each fragment of the plan.
  std::unique_ptr<Plan const> plan_;
  std::unique_ptr<Loader> loader_;
  std::size_t current_ = 0;
  std::shared_ptr<Piece const> piece_;
  arrow::ArrayDataVector decoded_;  ///< The piece, once only some of its rows were wanted.
};

}  // namespace headrace
