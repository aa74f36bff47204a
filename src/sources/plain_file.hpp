#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sources/file_source.hpp"
#include "store/stored_bytes.hpp"

namespace headrace {

/// Records that take more are refused, which most often finds a quote that is never closed.
inline constexpr std::int64_t most_record_bytes = 1 << 30;

/// A file of text, with where that can be read in any order.
struct PlainFile : DataFile {
  std::shared_ptr<StoredBytes const> unpacked;  ///< If the file is compressed.
  std::int64_t text_end = 0;

  [[nodiscard]] bool is_remote() const { return stamp.store && !unpacked; }

  /// `opened` keeps the file open for the next call.
  void read(std::int64_t offset, std::span<char> into, std::optional<File>& opened) const;
  /// Less at the end of the text.
  [[nodiscard]] std::string read(std::int64_t offset, std::int64_t size) const;

  /// The file and line, for an error message.
  [[nodiscard]] std::string place_of_byte(std::int64_t offset) const;
};

std::vector<FileStamp> stamp_files(std::vector<Location> const& locations, Run& run);

/// Those that are compressed are unpacked into the Store.
std::vector<PlainFile> open_plain_files(std::vector<FileStamp> const& stamps, Run& run);

/// Lower-cased, with its dot, and without that of a compression.
std::string extension_of(std::string const& name);

bool is_compressed(std::string const& name);

}  // namespace headrace
