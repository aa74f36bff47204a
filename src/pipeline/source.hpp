#pragma once

// A Source plans Fragments. Each is Loaded in tasks by any threads, and arrives as a Piece.

#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "headrace/dataset.hpp"
#include "pipeline/run.hpp"
#include "table/table_builder.hpp"
#include "table/targets.hpp"

namespace headrace {

/// A fragment in the device's memory, in a form that is cheap to keep and quick to decode.
/// Writes have finished when they return.
class Piece {
 public:
  virtual ~Piece() = default;

  [[nodiscard]] virtual std::int64_t rows() const = 0;
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
  /// `rows.begin` goes to the target's first row.
  virtual void write_matrix(RowRange rows, MatrixTarget target, Run& run) const = 0;
  virtual void write_table(TableBuilder& table, std::int64_t first_row, Run& run) const = 0;
};

/// A fragment on its way. It may be destroyed whenever none of its functions is running.
class Load {
 public:
  virtual ~Load() = default;

  [[nodiscard]] virtual int task_count() const = 0;
  virtual void run_task(int task) = 0;
  /// After the last task, on its thread. Starts the device's work.
  virtual void finish() = 0;
  /// After `finish`, on the consumer's thread. Waits for the device.
  virtual std::shared_ptr<Piece const> take() = 0;
};

struct Fragment {
  std::int64_t rows = 0;
  std::int64_t stored_bytes = 0;
  std::int64_t working_bytes = 0;  ///< The memory that its Load is expected to need.
  std::int64_t piece_bytes = 0;    ///< The part of that which its Piece goes on holding.
};

/// How some columns of a source will be read. No fragment is empty.
class Plan {
 public:
  virtual ~Plan() = default;

  [[nodiscard]] virtual std::vector<Fragment> const& fragments() const = 0;
  [[nodiscard]] virtual std::vector<Route> routes() const = 0;
  /// May be called again for the same fragment.
  virtual std::unique_ptr<Load> load(std::size_t fragment, Run& run) const = 0;

  /// About the most memory that a pass takes, with a Store of this size.
  [[nodiscard]] std::int64_t working_bytes(std::int64_t window, int flights,
                                           std::int64_t store = 0) const {
    std::int64_t all = 0;
    std::int64_t kept = 0;
    std::int64_t largest = 0;
    for (auto const& fragment : fragments()) {
      all += fragment.working_bytes;
      kept += fragment.piece_bytes;
      largest = std::max(largest, fragment.working_bytes);
    }
    return std::min(all, std::clamp(window, largest, largest * flights) + std::min(kept, store));
  }
};

enum class Form : std::uint8_t { table, matrix };

class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual std::int64_t num_rows() const = 0;
  [[nodiscard]] virtual std::vector<std::string> files() const = 0;
  [[nodiscard]] virtual ColumnNames const& column_names() const = 0;
  /// Throws if there is no such column, or if its type clashes between files.
  [[nodiscard]] virtual std::shared_ptr<arrow::Field> field(std::string const& name,
                                                            Form form) const = 0;
  /// Says where a value is, for an error message.
  [[nodiscard]] virtual std::string locate(std::string const& column, std::int64_t row) const = 0;

  /// The plan refers to this source, which must outlive it.
  virtual std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Form form,
                                           Budget const& budget, Run& run) const = 0;
};

}  // namespace headrace
