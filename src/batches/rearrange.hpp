#pragma once

// Puts more rows in a new order than memory holds. They are dealt into buckets in the Store, each
// for a range of places, and one bucket at a time is then put in order.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "batches/row_reader.hpp"
#include "pipeline/stored_chunk.hpp"

namespace headrace {

/// A new order of under 2^32 rows.
struct Arrangement {
  /// Where the one with this number goes. Several threads may ask at once.
  std::function<std::int64_t(std::int64_t)> place_of;
  std::vector<std::int64_t> bucket_ends;  ///< No bucket but the last is larger than the first.
};

struct Buckets {
  using Chunks = std::vector<StoredChunk>;

  std::vector<std::vector<Chunks>> chunks;  ///< For each source, those of each bucket.
  std::vector<std::uint32_t> positions;     ///< For each place, its row in its bucket.

  /// The rows of a bucket that belong at some of its places, on the run's device.
  [[nodiscard]] Buffer rows_at(RowRange places, Run& run) const;
};

/// How many rows a bucket should have.
std::int64_t bucket_rows(std::int64_t rows, std::int64_t row_bytes, arrow::Schema const& schema,
                         Budget const& budget);

/// Goes through the rows of some sources side by side, and deals them out.
class BucketFiller {
 public:
  /// `budget` is one that `stores`.
  BucketFiller(Budget budget, Loader::Pulse pulse, Run& run)
      : budget_{std::move(budget)}, pulse_{std::move(pulse)}, run_{&run} {}

  void add(Source const& source, std::shared_ptr<arrow::Schema> schema,
           std::span<RowRange const> rows);

  /// Of as many of the next rows as the arrangement has.
  Buckets fill(Arrangement const& arrangement);

 private:
  struct Input {
    std::shared_ptr<arrow::Schema> schema;
    RowReader reader;
  };

  struct Destination {
    std::uint32_t place = 0;
    std::uint32_t bucket = 0;
  };

  void find_destinations(Arrangement const& arrangement, RowRange rows);

  Budget budget_;
  Loader::Pulse pulse_;
  Run* run_;
  std::vector<Input> inputs_;
  // Kept, since new memory costs more than filling it.
  std::vector<Destination> destinations_;
  std::vector<std::vector<std::int64_t>> dealt_;
};

/// All rows, each at its place.
std::vector<StoredChunk> rearrange(Source const& source,
                                   std::shared_ptr<arrow::Schema> const& schema,
                                   std::span<std::uint32_t const> places, std::string_view task,
                                   Run& run);

}  // namespace headrace
