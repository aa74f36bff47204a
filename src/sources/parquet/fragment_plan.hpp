#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/type_fwd.h>

#include <cstdint>
#include <string>
#include <vector>

#include "pipeline/source.hpp"
#include "sources/parquet/decode/page.hpp"
#include "sources/parquet/footer.hpp"

namespace headrace::pq {

/// Who does a column chunk's work.
enum class Path : std::uint8_t {
  absent,          ///< The file lacks the column.
  device_codec,    ///< Pages cross PCIe as they are stored.
  host_codec,      ///< Host threads decompress; our decoders do the rest.
  arrow_to_pages,  ///< Arrow decodes, and the values become plain pages.
  arrow_to_arrays  ///< Arrow decodes a column that is not flat.
};

struct ChunkPlan {
  FileColumn const* column = nullptr;
  std::shared_ptr<arrow::Scalar> constant;  ///< In place of a column, what the folders say.
  Path path = Path::absent;
  std::string reason;  ///< Why the path is not the fastest.
  ValueKind kind = ValueKind::absent;
  TimeScale scale;
  bool nullable = false;
  bool expands = false;  ///< Some pages may need room for their expansion.
  arrow::Compression::type codec = arrow::Compression::UNCOMPRESSED;
  std::int64_t stored_bytes = 0;
  std::int64_t decoded_bytes = 0;  ///< Of its pages once decompressed, by the footer's word.

  [[nodiscard]] bool by_arrow() const { return path >= Path::arrow_to_pages; }
  /// Whether it can be read only from the start of its row group to the end.
  [[nodiscard]] bool is_whole() const { return by_arrow() && !constant; }
};

/// Consecutive pages of one column.
struct Extent {
  int column = 0;
  int first_ordinal = 0;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::int64_t first_row = 0;  ///< In the fragment.
  std::int64_t rows = 0;       ///< 0 for a dictionary by itself.

  [[nodiscard]] std::int64_t end() const { return offset + size; }
};

/// Rows of one row group.
struct FragmentPlan {
  Footer const* footer = nullptr;
  arrow::Schema const* schema = nullptr;
  int row_group = 0;
  std::int64_t rows = 0;
  std::vector<ChunkPlan> chunks;  ///< One for each column of the schema.
  std::vector<Extent> extents;    ///< Of the chunks that Arrow does not read.

  [[nodiscard]] Place place(int column) const;
  [[nodiscard]] Fragment summary() const;
};

FragmentPlan plan_row_group(Footer const& footer, int row_group, arrow::Schema const& schema,
                            Device device);

/// The memory that a column's checkpoints and validity take.
std::int64_t checkpoint_bytes(std::int64_t rows);
std::int64_t validity_bytes(std::int64_t rows);

/// The GPU's decompressor for a codec, or none.
Codec device_codec(arrow::Compression::type codec);

}  // namespace headrace::pq
