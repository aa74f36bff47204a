#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pipeline/matrix_batches.hpp"
#include "quantile/bucket_table.hpp"
#include "quantile/summary.hpp"

namespace headrace::quantile {

/// The keys of a column that are to be summarised; all of them if this is empty.
using KeyRanges = std::vector<KeyRange>;

/// One weight for each row of the dataset, on the run's device.
struct Weights {
  float const* values = nullptr;
  double scale = 1;
};

/// Summarises columns on the run's device, batch by batch.
class Sketch {
 public:
  /// `limit` is the most buckets in a summary: a power of two.
  Sketch(std::span<KeyRanges const> columns, std::uint32_t limit, Weights weights, Run& run);

  /// What it takes on the device.
  static std::int64_t bytes_for(std::int64_t columns, std::uint32_t limit, Run& run);

  /// The batch is in column order, and may be reused on return.
  void add(Batch const& batch);

  /// One for each column.
  std::vector<Summary> finish();

 private:
  Run* run_;
  Queue queue_;  ///< Its own, since the next batch is being decoded on the run's.
  Weights weights_;
  TableInput input_;
  std::int64_t table_count_;
  Buffer slots_;
  Buffer spares_;
  Buffer ranges_;
  Buffer tables_;
};

/// `spares` has room for each table's.
void launch_absorb(BucketTable* tables, std::int64_t count, TableInput const& input, Slot* spares,
                   cuda::Stream stream);

}  // namespace headrace::quantile
