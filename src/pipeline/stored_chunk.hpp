#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "pipeline/run.hpp"
#include "table/stored_array.hpp"
#include "table/targets.hpp"

namespace headrace {

/// Decoded rows in the Store. Flat columns share a block whose home is the device. The others are
/// at home on the host, where they are converted.
struct StoredChunk {
  struct FlatColumn {
    std::int64_t values = 0;
    std::int64_t validity = -1;
  };

  /// Cut every `step` rows, so that a few rows can be read alone.
  struct OtherColumn {
    std::int64_t step = 0;
    std::int64_t bytes = 0;  ///< Once it is read.
    std::vector<StoredArray> cuts;
    std::shared_ptr<StoredArray const> dictionary;
  };

  std::int64_t rows = 0;
  std::shared_ptr<StoredBlock> block;
  std::vector<FlatColumn> flat;  ///< For each column of the schema.
  std::map<int, OtherColumn> others;

  /// Rows of flat columns on a device. Their nulls are not counted.
  [[nodiscard]] arrow::ArrayDataVector read_flat(arrow::Schema const& schema,
                                                 std::span<int const> columns, RowRange range,
                                                 Device device, StoreAccess const& access) const;
  /// Rows of any column, on the host.
  [[nodiscard]] arrow::ArrayVector read_on_host(arrow::Schema const& schema, int column,
                                                RowRange range, StoreAccess const& access) const;
};

/// Puts the chunks of one dataset in the Store.
class ChunkWriter {
 public:
  /// The limits that are set for the run stay with the chunks.
  ChunkWriter(Budget const& budget, Run& run);

  /// Compact columns on the run's device, but for what a Piece leaves on the host.
  StoredChunk write(arrow::ArrayDataVector const& columns, std::int64_t rows);

 private:
  struct Dictionary {
    std::shared_ptr<arrow::Array> values;
    std::shared_ptr<StoredArray const> stored;
  };

  void write_flat(arrow::ArrayDataVector const& columns, StoredChunk& chunk);
  void write_others(arrow::ArrayDataVector const& columns, StoredChunk& chunk);
  std::shared_ptr<StoredArray const> write_dictionary(
      int column, std::shared_ptr<arrow::ArrayData> const& values);

  Run* run_;
  StoreAccess access_;
  std::shared_ptr<Holding> holding_;
  std::map<int, Dictionary> latest_dictionaries_;
};

}  // namespace headrace
