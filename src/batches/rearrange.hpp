#pragma once

// Puts more rows in a new order than memory holds. They are dealt into buckets in the Store, each
// for a range of places, and one bucket at a time is then put in order.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "batches/row_reader.hpp"
#include "pipeline/stored_chunk.hpp"

namespace headrace {

/// A new order of under 2^32 rows.
struct Arrangement {
  /// Where the one with this number goes. Several threads may ask at once.
  std::function<std::int64_t(std::int64_t)> place_of;
  std::vector<std::int64_t> bucket_ends;
};

struct Buckets {
  std::vector<std::vector<StoredChunk>> chunks;  ///< Of each bucket.
  std::vector<std::uint32_t> positions;          ///< For each place, its row in its bucket.

  /// The rows of a bucket that belong at some of its places, on the run's device.
  [[nodiscard]] Buffer rows_at(RowRange places, Run& run) const;
};

/// How many rows a bucket should have.
std::int64_t bucket_rows(std::int64_t rows, std::int64_t row_bytes, arrow::Schema const& schema,
                         Budget const& budget);

/// Goes through ranges of a source's rows, and deals them out.
class BucketFiller {
 public:
  /// `budget` is one that `stores`.
  BucketFiller(Source const& source, std::shared_ptr<arrow::Schema> schema,
               std::span<RowRange const> rows, Budget budget, Loader::Pulse pulse, Run& run);

  /// Of as many of the next rows as the arrangement has.
  Buckets fill(Arrangement const& arrangement);

 private:
  std::shared_ptr<arrow::Schema> schema_;
  Budget budget_;
  Loader::Pulse pulse_;
  Run* run_;
  RowReader reader_;
};

/// All rows, each at its place.
std::vector<StoredChunk> rearrange(Source const& source,
                                   std::shared_ptr<arrow::Schema> const& schema,
                                   std::span<std::uint32_t const> places, std::string_view task,
                                   Run& run);

}  // namespace headrace
