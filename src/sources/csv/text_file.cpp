#include "sources/csv/text_file.hpp"

#include <arrow/util/utf8.h>

#include <limits>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "sources/csv/cell.hpp"

namespace headrace::csv {
namespace {

/// Where the first `rows` records end, or where one that cannot be parsed does not.
std::uint32_t bytes_of_rows(arrow::csv::ParseOptions const& syntax, int columns,
                            std::string_view bytes, std::int64_t rows) {
  std::uint32_t size = 0;
  for (std::uint32_t taken = 0; rows > 0; size += taken) {
    arrow::csv::BlockParser parser{syntax, columns, -1, 1};
    if (!parser.ParseFinal(bytes.substr(size), &taken).ok() || taken == 0) break;
    rows -= parser.num_rows();
  }
  while (size < bytes.size() && (bytes[size] == '\r' || bytes[size] == '\n')) ++size;
  return size;
}

}  // namespace

void require_utf8(TextFile const& file, std::string_view bytes, std::int64_t offset) {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(bytes)) return;
  std::size_t at = 0;
  for (auto end = bytes.find_first_of("\r\n");
       arrow::util::ValidateUTF8(bytes.substr(at, end - at));
       end = bytes.find_first_of("\r\n", at)) {
    at = end + 1;
  }
  throw DataError{text(file.place_of_byte(offset + static_cast<std::int64_t>(at)),
                       ": the text is not UTF-8; save the file as UTF-8")};
}

TextFile::TextFile(PlainFile plain) : PlainFile{std::move(plain)} {
  syntax.newlines_in_values = true;
  syntax.invalid_row_handler = [](arrow::csv::InvalidRow const& row) {
    return trim(row.text).empty() ? arrow::csv::InvalidRowResult::Skip
                                  : arrow::csv::InvalidRowResult::Error;
  };
}

std::unique_ptr<arrow::csv::BlockParser> TextFile::parse(std::string_view bytes,
                                                         std::int64_t offset) const {
  constexpr auto all = std::numeric_limits<std::int32_t>::max();
  auto const count = static_cast<int>(names.size());
  auto parser = std::make_unique<arrow::csv::BlockParser>(syntax, count, -1, all);
  std::uint32_t taken = 0;
  auto const status = parser->ParseFinal(bytes, &taken);
  if (status.ok()) return parser;
  throw DataError{text(place_of_byte(offset + bytes_of_rows(syntax, count, bytes, all)), ": ",
                       status.message())};
}

std::string TextFile::place_of_row(Block const& block, std::int64_t row) const {
  return place_of_byte(block.offset + bytes_of_rows(syntax, static_cast<int>(names.size()),
                                                    read(block.offset, block.size), row));
}

}  // namespace headrace::csv
