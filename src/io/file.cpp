#include "io/file.hpp"

#include <arrow/filesystem/filesystem.h>
#include <arrow/io/file.h>
#include <arrow/util/key_value_metadata.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace {
namespace {

[[noreturn]] void throw_system_error(std::string const& name) {
  throw DataError{text(name, ": ", std::generic_category().message(errno))};
}

[[noreturn]] void throw_changed(std::string const& name) {
  throw DataError{text(name, ": the file has changed since it was scanned; scan it again")};
}

FileStamp stamp_from(Location location, struct stat const& status) {
  return {std::move(location), status.st_size,
          std::to_string(status.st_mtim.tv_sec) + "." + std::to_string(status.st_mtim.tv_nsec) +
              " " + std::to_string(status.st_ino)};
}

FileStamp stamp_object(Location const& location) {
  auto const object = unwrap(location.store->OpenInputFile(location.path), location.name);
  auto const metadata = unwrap(object->ReadMetadata(), location.name);
  // S3's name for it, and Google's.
  auto const version = metadata->Get("ETag").ValueOr("") + metadata->Get("etag").ValueOr("");
  return {location, unwrap(object->GetSize(), location.name), version};
}

}  // namespace

FileStamp FileStamp::of(Location location) {
  if (location.store) return stamp_object(location);
  struct stat status{};
  if (stat(location.path.c_str(), &status) != 0) throw_system_error(location.name);
  if (!S_ISREG(status.st_mode)) throw DataError{text(location.name, ": not a regular file")};
  return stamp_from(std::move(location), status);
}

File::File(FileStamp stamp) : stamp_{std::move(stamp)} {
  if (is_remote()) {
    // With its size given, opening takes no request.
    arrow::fs::FileInfo info{stamp_.path, arrow::fs::FileType::File};
    info.set_size(stamp_.size);
    file_ = unwrap(stamp_.store->OpenInputFile(info), stamp_.name);
    return;
  }
  auto opened = arrow::io::ReadableFile::Open(stamp_.path);
  if (!opened.ok()) throw DataError{opened.status().ToStringWithoutContextLines()};
  file_ = *std::move(opened);
  check_unchanged();
}

void File::read(std::int64_t offset, std::span<std::uint8_t> into) const {
  auto const got = file_->ReadAt(offset, std::ssize(into), into.data());
  if (got.ok() && *got == std::ssize(into)) return;
  check_unchanged();
  unwrap(got, stamp_.name);
  throw_changed(stamp_.name);
}

void File::check_unchanged() const {
  FileStamp now;
  if (is_remote()) {
    now = stamp_object(stamp_);
  } else {
    struct stat status{};
    if (fstat(static_cast<arrow::io::ReadableFile&>(*file_).file_descriptor(), &status) != 0) {
      throw_system_error(stamp_.name);
    }
    now = stamp_from({}, status);
  }
  if (now.size != stamp_.size || now.version != stamp_.version) throw_changed(stamp_.name);
}

}  // namespace headrace
