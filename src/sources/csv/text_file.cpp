#include "sources/csv/text_file.hpp"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>

#include "core/status.hpp"
#include "core/text.hpp"
#include "sources/csv/cell.hpp"

namespace headrace::csv {
namespace {

using arrow::Compression;

std::string last_extension(std::filesystem::path const& name) {
  return lower_case(name.extension().string());
}

std::optional<Compression::type> compression_of(std::string const& name) {
  static std::map<std::string, Compression::type> const known{{".gz", Compression::GZIP},
                                                              {".bz2", Compression::BZ2},
                                                              {".zst", Compression::ZSTD},
                                                              {".lz4", Compression::LZ4_FRAME},
                                                              {".br", Compression::BROTLI}};
  auto const found = known.find(last_extension(name));
  return found == known.end() ? std::nullopt : std::optional{found->second};
}

bool is_other_archive(std::string const& name) {
  return last_extension(name) == ".zip" || last_extension(name) == ".xz";
}

std::shared_ptr<StoredBytes const> decompress(FileStamp const& stamp, Compression::type compression,
                                              std::shared_ptr<Holding> const& holding,
                                              std::function<void()> const& pulse) {
  constexpr std::int64_t step = 4 << 20;
  File const file{stamp};
  auto const codec = unwrap(arrow::util::Codec::Create(compression));
  auto const stored = unwrap(
      arrow::io::BufferedInputStream::Create(step, arrow::default_memory_pool(), file.for_arrow()));
  auto const plain = unwrap(arrow::io::CompressedInputStream::Make(codec.get(), stored));
  auto unpacked = std::make_shared<StoredBytes>(holding);
  auto const place = stamp.name + ": it is damaged or truncated";
  for (auto bytes = unwrap(plain->Read(step), place); bytes->size() > 0;
       bytes = unwrap(plain->Read(step), place)) {
    unpacked->append(bytes->span_as<std::uint8_t>());
    pulse();
  }
  file.check_unchanged();
  return unpacked;
}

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

std::string extension_of(std::string const& name) {
  std::filesystem::path const path{name};
  return last_extension(compression_of(name) || is_other_archive(name) ? path.stem() : path);
}

TextFile TextFile::open(Location const& location, std::shared_ptr<Holding> const& holding,
                        std::function<void()> const& pulse) {
  if (is_other_archive(location.name)) {
    throw DataError{text(location.name, ": unpack it first; gzip, bzip2, Zstandard, LZ4 and ",
                         "Brotli are read as they are")};
  }
  TextFile file;
  file.stamp = FileStamp::of(location);
  file.text_end = file.stamp.size;
  if (auto const compression = compression_of(location.name)) {
    file.unpacked = decompress(file.stamp, *compression, holding, pulse);
    file.text_end = file.unpacked->size();
  }
  file.syntax.newlines_in_values = true;
  file.syntax.invalid_row_handler = [](arrow::csv::InvalidRow const& row) {
    return trim(row.text).empty() ? arrow::csv::InvalidRowResult::Skip
                                  : arrow::csv::InvalidRowResult::Error;
  };
  return file;
}

std::string TextFile::read(std::int64_t offset, std::int64_t size) const {
  std::string bytes(std::min(size, text_end - offset), '\0');
  std::span const into{reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()};
  if (unpacked) {
    unpacked->read(offset, into);
    return bytes;
  }
  File const file{stamp};
  file.read(offset, into);
  file.check_unchanged();
  return bytes;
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

std::string TextFile::place_of_byte(std::int64_t offset) const {
  constexpr std::int64_t step = 4 << 20;
  std::int64_t line = 1;
  char before = '\0';
  for (std::int64_t at = 0; at < offset; at += step) {
    for (auto const letter : read(at, std::min(step, offset - at))) {
      line += static_cast<int>(letter == '\r' || (letter == '\n' && before != '\r'));
      before = letter;
    }
  }
  return text(stamp.name, ", line ", line);
}

std::string TextFile::place_of_row(Block const& block, std::int64_t row) const {
  return place_of_byte(block.offset + bytes_of_rows(syntax, static_cast<int>(names.size()),
                                                    read(block.offset, block.size), row));
}

}  // namespace headrace::csv
