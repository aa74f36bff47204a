#pragma once

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/file_source.hpp"
#include "store/stored_bytes.hpp"

namespace headrace::csv {

/// Records that take more are refused, which most often finds a quote that is never closed.
inline constexpr std::int64_t most_record_bytes = 1 << 30;

/// Whole records.
struct Block {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::int64_t rows = 0;  ///< Its first ones, if the rest are below the table.
};

/// A CSV file, with where its plain text can be read.
struct TextFile : DataFile {
  std::shared_ptr<StoredBytes const> unpacked;  ///< If the file is compressed.
  std::int64_t text_end = 0;

  arrow::csv::ParseOptions syntax;
  bool padded = false;  ///< A space follows each delimiter.
  std::vector<std::string> names;
  std::int64_t table_begin = 0;
  std::vector<Block> blocks;

  /// A compressed file is unpacked into the holding. `pulse` may throw.
  static TextFile open(Location const& location, std::shared_ptr<Holding> const& holding,
                       std::function<void()> const& pulse);

  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t size) const;

  /// Throws for a record with the wrong number of fields.
  [[nodiscard]] std::unique_ptr<arrow::csv::BlockParser> parse(std::string_view bytes,
                                                               std::int64_t offset) const;

  /// The file and line, for an error message.
  [[nodiscard]] std::string place_of_byte(std::int64_t offset) const;
  [[nodiscard]] std::string place_of_row(Block const& block, std::int64_t row) const;
};

/// For the file's bytes from this offset.
void require_utf8(TextFile const& file, std::string_view bytes, std::int64_t offset);

/// Lower-cased, with its dot, and without that of a compression.
std::string extension_of(std::string const& name);

/// Calls `visit(cell)` for a column's first `rows` cells.
template <class Visit>
void for_cells(arrow::csv::BlockParser const& parser, int column, std::int64_t rows, Visit visit) {
  auto const status = parser.VisitColumn(column, [&](auto const* bytes, std::uint32_t size, bool) {
    if (rows-- > 0) visit(std::string_view{reinterpret_cast<char const*>(bytes), size});
    return arrow::Status::OK();
  });
  static_cast<void>(status);
}

}  // namespace headrace::csv
