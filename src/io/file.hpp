#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace headrace {

/// A file as it was when first seen.
struct FileStamp {
  std::string path;
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::uint64_t inode = 0;

  static FileStamp of(std::string const& path);

  friend bool operator==(FileStamp const&, FileStamp const&) = default;
};

/// An open file that still matches its stamp. Any number of threads may read it at once.
class File {
 public:
  explicit File(FileStamp stamp);

  void read(std::int64_t offset, std::span<std::uint8_t> into) const;
  /// Call after reading, to learn whether a writer interfered.
  void check_unchanged() const;

  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> for_arrow() const;

 private:
  FileStamp stamp_;
  std::shared_ptr<arrow::io::ReadableFile> file_;
};

}  // namespace headrace
