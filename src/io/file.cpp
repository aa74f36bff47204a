#include "io/file.hpp"

#include <arrow/io/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace {
namespace {

[[noreturn]] void throw_system_error(std::string const& path) {
  throw DataError{text(path, ": ", std::generic_category().message(errno))};
}

[[noreturn]] void throw_changed(std::string const& path) {
  throw DataError{text(path, ": the file has changed since it was scanned; scan it again")};
}

FileStamp stamp_from(std::string const& path, struct stat const& status) {
  return {.path = path,
          .size = status.st_size,
          .modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          .inode = status.st_ino};
}

}  // namespace

FileStamp FileStamp::of(std::string const& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) throw_system_error(path);
  if (!S_ISREG(status.st_mode)) throw DataError{text(path, ": not a regular file")};
  return stamp_from(path, status);
}

File::File(FileStamp stamp) : stamp_{std::move(stamp)} {
  auto opened = arrow::io::ReadableFile::Open(stamp_.path);
  if (!opened.ok()) throw DataError{opened.status().ToStringWithoutContextLines()};
  file_ = *std::move(opened);
  check_unchanged();
}

void File::read(std::int64_t offset, std::span<std::uint8_t> into) const {
  auto const got = file_->ReadAt(offset, std::ssize(into), into.data());
  if (!got.ok()) throw DataError{text(stamp_.path, ": ", got.status().ToString())};
  if (*got != std::ssize(into)) throw_changed(stamp_.path);
}

void File::check_unchanged() const {
  struct stat status{};
  if (fstat(file_->file_descriptor(), &status) != 0) throw_system_error(stamp_.path);
  if (stamp_from(stamp_.path, status) != stamp_) throw_changed(stamp_.path);
}

std::shared_ptr<arrow::io::RandomAccessFile> File::for_arrow() const { return file_; }

}  // namespace headrace
