#pragma once

#include <arrow/filesystem/type_fwd.h>
#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace headrace {

struct Location {
  std::string name;  ///< For people: an absolute path, or a URI without its secrets.
  std::string path;  ///< For the file system.
  std::shared_ptr<arrow::fs::FileSystem> store;  ///< Null for a local file.
};

/// A file as it was when first seen.
struct FileStamp : Location {
  std::int64_t size = 0;
  std::string version;  ///< Its time and inode, or its ETag.

  static FileStamp of(Location location);
};

/// An open file that still matches its stamp. Any number of threads may read it at once.
class File {
 public:
  explicit File(FileStamp stamp);

  [[nodiscard]] bool is_remote() const { return stamp_.store != nullptr; }
  void read(std::int64_t offset, std::span<std::uint8_t> into) const;
  /// Call after reading, to learn whether a writer interfered.
  void check_unchanged() const;

  [[nodiscard]] std::shared_ptr<arrow::io::RandomAccessFile> for_arrow() const { return file_; }

 private:
  FileStamp stamp_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

}  // namespace headrace
