#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "headrace/dataset.hpp"

namespace headrace {

/// Which rows each step of an epoch has.
struct BatchSpec {
  std::int64_t batch_size = 0;
  bool shuffle = false;
  std::uint64_t seed = 0;
  std::uint64_t epoch = 0;
  std::int64_t rank = 0;
  std::int64_t world_size = 1;
  /// Leaves out the rows that would not fill a batch on every rank.
  bool drop_last = false;
  /// Ranks take equally many steps, for which one that has too few rows repeats a row. With this
  /// it takes a step less instead.
  bool exact = false;
  /// How many rows are shuffled together: by default 2^22, or fewer if they take over 4 GiB.
  std::optional<std::int64_t> window;
  /// Steps to pass over, for resuming.
  std::int64_t first_step = 0;
};

/// One of the things that a step gives for its rows.
struct BatchOutput {
  enum class Shape : std::uint8_t {
    table,
    matrix,
    vector  ///< A tensor of one numeric column without nulls, in its own type.
  };

  Dataset data;
  ColumnNames columns;
  Shape shape = Shape::table;
  DType dtype = float32;  ///< Of a matrix.
};

using Step = std::vector<std::variant<Table, Tensor>>;

/// One epoch, which a thread of its own prepares ahead.
class Batches {
 public:
  /// The outputs' datasets have equally many rows, and the first one's layout decides the order.
  Batches(std::vector<BatchOutput> outputs, BatchSpec const& spec, Options const& options);
  Batches(Batches&&) noexcept;
  Batches& operator=(Batches&&) noexcept;
  ~Batches();

  /// Of the whole epoch on this rank.
  [[nodiscard]] std::int64_t steps() const;
  /// Stands for all that decides the epoch's batches, to tell whether a saved step belongs to it.
  [[nodiscard]] std::uint64_t fingerprint() const;

  /// Empty at the end.
  std::optional<Step> next();
  /// Ends the epoch early, and frees its threads and working memory.
  void close();

 private:
  class Epoch;
  std::unique_ptr<Epoch> epoch_;
};

}  // namespace headrace
