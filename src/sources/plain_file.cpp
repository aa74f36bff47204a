#include "sources/plain_file.hpp"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/compression.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <optional>

#include "core/in_order.hpp"
#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace {
namespace {

using arrow::Compression;

std::string last_extension(std::filesystem::path const& name) {
  return lower_case(name.extension().string());
}

std::optional<Compression::type> compression_of(std::string const& name) {
  static std::map<std::string, Compression::type> const known{
      {".gz", Compression::GZIP},   {".bz2", Compression::BZ2},       {".zst", Compression::ZSTD},
      {".zstd", Compression::ZSTD}, {".lz4", Compression::LZ4_FRAME}, {".br", Compression::BROTLI}};
  auto const found = known.find(last_extension(name));
  return found == known.end() ? std::nullopt : std::optional{found->second};
}

bool is_other_archive(std::string const& name) {
  return last_extension(name) == ".zip" || last_extension(name) == ".xz";
}

/// `on_step` gets how many of the file's own bytes each step took.
std::shared_ptr<StoredBytes const> decompress(FileStamp const& stamp, Compression::type compression,
                                              std::shared_ptr<Holding> const& holding,
                                              std::function<void(std::int64_t)> const& on_step) {
  constexpr std::int64_t step = 4 << 20;
  File const file{stamp};
  auto const codec = unwrap(arrow::util::Codec::Create(compression));
  auto const stored = unwrap(
      arrow::io::BufferedInputStream::Create(step, arrow::default_memory_pool(), file.for_arrow()));
  auto const plain = unwrap(arrow::io::CompressedInputStream::Make(codec.get(), stored));
  auto unpacked = std::make_shared<StoredBytes>(holding);
  auto const place = stamp.name + ": it is damaged or truncated";
  std::int64_t taken = 0;
  for (auto bytes = unwrap(plain->Read(step), place); bytes->size() > 0;
       bytes = unwrap(plain->Read(step), place)) {
    unpacked->append(bytes->span_as<std::uint8_t>());
    auto const before = std::exchange(taken, unwrap(stored->Tell(), place));
    on_step(taken - before);
  }
  file.check_unchanged();
  return unpacked;
}

}  // namespace

bool is_compressed(std::string const& name) {
  return compression_of(name) || is_other_archive(name);
}

std::string extension_of(std::string const& name) {
  std::filesystem::path const path{name};
  return last_extension(is_compressed(name) ? path.stem() : path);
}

std::vector<FileStamp> stamp_files(std::vector<Location> const& locations, Run& run) {
  std::vector<FileStamp> stamps(locations.size());
  std::atomic<std::int64_t> done = 0;
  auto const stamp = [&](std::int64_t i) {
    if (is_other_archive(locations[i].name)) {
      throw DataError{text(locations[i].name, ": unpack it first; gzip, bzip2, Zstandard, LZ4 and ",
                           "Brotli are read as they are")};
    }
    stamps[i] = FileStamp::of(locations[i]);
    ++done;
    return nullptr;
  };
  InOrder{}.run(
      run.pool(), std::ssize(stamps), [&] { return stamp; },
      [&] { run.progress("Opening files", done, std::ssize(stamps)); });
  return stamps;
}

std::vector<PlainFile> open_plain_files(std::vector<FileStamp> const& stamps, Run& run) {
  std::vector<PlainFile> files(stamps.size());
  std::vector<std::pair<PlainFile*, Compression::type>> packed;
  std::int64_t bytes = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    files[i].stamp = stamps[i];
    files[i].text_end = stamps[i].size;
    if (auto const compression = compression_of(stamps[i].name)) {
      packed.emplace_back(&files[i], *compression);
      bytes += stamps[i].size;
    }
  }
  if (packed.empty()) return files;

  Run::Timer const timer{run, "unpack"};
  auto const holding =
      std::make_shared<Holding>(Keeping::dataset, Device{}, Ceilings::of(run.options()));
  InOrder order;
  std::atomic<std::int64_t> done = 0;
  auto const unpack = [&](std::int64_t i) {
    auto const [file, compression] = packed[i];
    file->unpacked = decompress(file->stamp, compression, holding, [&](std::int64_t step) {
      done += step;
      order.check();
    });
    file->text_end = file->unpacked->size();
    return nullptr;
  };
  order.run(
      run.pool(), std::ssize(packed), [&] { return unpack; },
      [&] { run.progress("Unpacking", done, bytes); });
  return files;
}

void PlainFile::read(std::int64_t offset, std::span<char> into, std::optional<File>& opened) const {
  std::span const bytes{reinterpret_cast<std::uint8_t*>(into.data()), into.size()};
  if (unpacked) return unpacked->read(offset, bytes);
  auto const& file = opened ? *opened : opened.emplace(stamp);
  file.read(offset, bytes);
  file.check_unchanged();
}

std::string PlainFile::read(std::int64_t offset, std::int64_t size) const {
  std::string bytes(std::min(size, text_end - offset), '\0');
  std::optional<File> opened;
  read(offset, bytes, opened);
  return bytes;
}

std::string PlainFile::place_of_byte(std::int64_t offset) const {
  constexpr std::int64_t step = 4 << 20;
  std::int64_t line = 1;
  char before = '\0';
  for (std::int64_t at = 0; at < offset; at += step) {
    auto const bytes = read(at, std::min(step, offset - at));
    // A line ends at each LF, and at each CR that none follows.
    line += static_cast<int>(before == '\r' && bytes.front() != '\n');
    for (auto i = bytes.find('\n'); i != std::string::npos; i = bytes.find('\n', i + 1)) ++line;
    for (auto i = bytes.find('\r'); i < bytes.size() - 1; i = bytes.find('\r', i + 1)) {
      line += static_cast<int>(bytes[i + 1] != '\n');
    }
    before = bytes.back();
  }
  return text(stamp.name, ", line ", line + static_cast<int>(before == '\r'));
}

}  // namespace headrace
