#pragma once

// A Source plans Fragments. Each is Loaded in tasks by any threads, and arrives as a Piece.

#include <arrow/type_fwd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "headrace/dataset.hpp"
#include "pipeline/piece.hpp"
#include "pipeline/run.hpp"

namespace headrace {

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
    std::int64_t in_flight = 0;
    std::int64_t most_in_flight = 0;
    auto const& list = fragments();
    for (std::int64_t i = 0; i < std::ssize(list); ++i) {
      all += list[i].working_bytes;
      kept += list[i].piece_bytes;
      window = std::max(window, list[i].working_bytes);
      in_flight += list[i].working_bytes - (i >= flights ? list[i - flights].working_bytes : 0);
      most_in_flight = std::max(most_in_flight, in_flight);
    }
    return std::min(all, std::min(window, most_in_flight) + std::min(kept, store));
  }
};

/// What a column's type is wanted for. A matrix takes mixtures that a table cannot hold exactly.
enum class Form : std::uint8_t { table, matrix };

/// For each part of a source, a value that none of a column's is below, and one that none is
/// above. Null where that is not known.
struct Bounds {
  std::shared_ptr<arrow::Array> least;
  std::shared_ptr<arrow::Array> greatest;
};

class Source {
 public:
  virtual ~Source() = default;

  [[nodiscard]] virtual std::int64_t num_rows() const = 0;
  [[nodiscard]] virtual std::vector<std::string> files() const = 0;
  [[nodiscard]] virtual Skipped skipped() const { return {}; }
  [[nodiscard]] virtual ColumnNames const& column_names() const = 0;
  /// Throws if there is no such column, or if its type clashes between files.
  [[nodiscard]] virtual std::shared_ptr<arrow::Field> field(std::string const& name,
                                                            Form form) const = 0;
  /// Says where a value is, for an error message.
  [[nodiscard]] virtual std::string locate(std::string const& column, std::int64_t row) const = 0;

  /// The lengths of the runs of rows that are cheap to read in any order. They depend on the data
  /// alone, since shuffling goes by them. Some may be 0.
  [[nodiscard]] virtual std::vector<std::int64_t> parts() const = 0;
  /// In the field's type. Both are null for a source without statistics.
  [[nodiscard]] virtual Bounds bounds(arrow::Field const& /*field*/) const { return {}; }

  /// Whether its rows are in the Store, so that keeping pieces of them would gain nothing.
  [[nodiscard]] virtual bool is_stored() const { return false; }

  /// Whether it only describes files, and holds none of their data.
  [[nodiscard]] virtual bool is_light() const { return false; }
  /// About what a row of a column that varies in length takes once decoded; 0 if that is unknown.
  [[nodiscard]] virtual std::int64_t varying_bytes(std::string const& /*column*/) const {
    return 0;
  }

  /// The schema has for each column its `field`, or for a matrix a float, a dictionary or a list
  /// of one size. The plan refers to this source, which must outlive it.
  virtual std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema,
                                           Budget const& budget, Run& run) const = 0;

  /// Learning the length of a column's lists takes a read, so it is done once.
  template <class Find>
  int list_length(std::string const& column, Find const& find) const {
    std::scoped_lock const lock{mutex_};
    auto const known = list_lengths_.find(column);
    return known != list_lengths_.end() ? known->second
                                        : list_lengths_.emplace(column, find()).first->second;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, int> list_lengths_;
};

/// Throws for a column that is unknown or is named twice.
std::shared_ptr<arrow::Schema> select_fields(Source const& source, ColumnNames const& columns,
                                             Form form);

/// About what a decoded row takes, for budgets.
std::int64_t decoded_row_bytes(Source const& source, arrow::Schema const& schema);

/// Plans the reading, and puts its routes in the report.
std::unique_ptr<Plan const> make_plan(Source const& source, std::shared_ptr<arrow::Schema> schema,
                                      Budget const& budget, Run& run);

}  // namespace headrace
