#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline/source.hpp"
#include "pipeline/stored_chunk.hpp"

namespace headrace {

/// What stored rows remember of where they came from.
struct Origin {
  std::vector<std::string> files;
  std::vector<std::int64_t> parts;  ///< The chunks, if this is empty.
  /// By default an error names the column and the row.
  std::function<std::string(std::string const& column, std::int64_t row)> locate;
  /// If set, it lists the columns, and has the errors of those that could not be stored.
  std::shared_ptr<Source const> outline;
};

std::shared_ptr<Source const> stored_source(std::shared_ptr<arrow::Schema> schema,
                                            std::vector<StoredChunk> chunks, Origin origin = {});

/// Reads the schema's columns into the Store. `budget` is one that `stores`.
std::vector<StoredChunk> store_rows(Source const& source,
                                    std::shared_ptr<arrow::Schema> const& schema, Budget budget,
                                    ChunkWriter& writer, Run& run);

}  // namespace headrace
