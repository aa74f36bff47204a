#pragma once

#include <arrow/csv/options.h>
#include <arrow/csv/parser.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/plain_file.hpp"

namespace headrace::csv {

/// Whole records.
struct Block {
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::int64_t rows = 0;  ///< Its first ones, if the rest are below the table.
};

struct TextFile : PlainFile {
  explicit TextFile(PlainFile plain);

  arrow::csv::ParseOptions syntax;
  bool padded = false;  ///< A space follows each delimiter.
  std::vector<std::string> names;
  std::int64_t table_begin = 0;
  std::vector<Block> blocks;

  /// Throws for a record with the wrong number of fields.
  [[nodiscard]] std::unique_ptr<arrow::csv::BlockParser> parse(std::string_view bytes,
                                                               std::int64_t offset) const;

  [[nodiscard]] std::string place_of_row(Block const& block, std::int64_t row) const;
};

/// For the file's bytes from this offset.
void require_utf8(TextFile const& file, std::string_view bytes, std::int64_t offset);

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
