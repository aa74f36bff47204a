#include "store/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/text.hpp"
#include "core/xxh64.hpp"
#include "headrace/error.hpp"
#include "store/ledger.hpp"
#include "store/private_folder.hpp"

namespace headrace {
namespace {

constexpr auto unlimited = std::numeric_limits<std::int64_t>::max();

template <class... Parts>
[[noreturn]] void fail(std::string const& folder, Parts const&... what) {
  throw SpillError{text("the spill folder ", folder, " ", what...)};
}

[[noreturn]] void fail_to_write(std::string const& folder, std::error_code error) {
  fail(folder, "cannot be written (", error.message(), "); choose another with spill_dir");
}

std::error_code last_error() { return {errno, std::generic_category()}; }

int open_nameless(std::string const& folder) {
  auto descriptor = open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
  // Network file systems lack O_TMPFILE.
  if (descriptor < 0 && errno == EOPNOTSUPP) {
    auto name = folder + "/headrace-XXXXXX";
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
  }
  if (descriptor < 0) fail_to_write(folder, last_error());
  return descriptor;
}

/// Repeats pread or pwrite until all is done.
template <class Call, class Byte>
std::error_code transfer_all(Call call, int descriptor, std::span<Byte> bytes, std::int64_t at) {
  while (!bytes.empty()) {
    auto const done = call(descriptor, bytes.data(), bytes.size(), at);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return done < 0 ? last_error() : std::make_error_code(std::errc::io_error);
    bytes = bytes.subspan(done);
    at += done;
  }
  return {};
}

std::uint32_t checksum_of_segment(std::span<std::uint8_t const> from_its_start) {
  return static_cast<std::uint32_t>(
      xxh64(from_its_start.data(), std::min(std::ssize(from_its_start), Spilled::segment_bytes)));
}

std::shared_ptr<void> charge_disk(std::int64_t bytes, Ceilings const& ceilings) {
  auto const room = spill_room(ceilings);
  auto const ceiling = ceilings.disk ? *ceilings.disk - private_bytes() : unlimited;
  if (auto charge = bytes <= room ? ledger().disk.charge(bytes, ceiling) : nullptr) return charge;
  fail(ceilings.spill_folder(), "is full: ", in_megabytes(bytes), " more are needed and ",
       in_megabytes(room), " are left",
       ceilings.disk ? text(" under the disk limit of ", in_megabytes(*ceilings.disk)) : "",
       "; raise a limit, or choose another folder with spill_dir");
}

}  // namespace

std::int64_t spilled_bytes() { return ledger().disk.bytes() + private_bytes(); }

std::string prepare_spill_folder(Ceilings const& ceilings) {
  std::error_code error;
  if (!ceilings.folder.empty()) std::filesystem::create_directories(ceilings.folder, error);
  if (error) fail_to_write(ceilings.folder, error);
  return ceilings.spill_folder();
}

std::int64_t spill_room(Ceilings const& ceilings) {
  constexpr std::uintmax_t most_left_free = 2'000'000'000;
  auto const folder = prepare_spill_folder(ceilings);
  std::error_code error;
  auto const space = std::filesystem::space(folder, error);
  if (error) fail_to_write(folder, error);
  auto const room = static_cast<std::int64_t>(
      space.available - std::min({space.available, space.capacity / 20, most_left_free}));
  return ceilings.disk ? std::clamp<std::int64_t>(*ceilings.disk - spilled_bytes(), 0, room) : room;
}

std::shared_ptr<SpillFile> SpillFile::current(Ceilings const& ceilings) {
  // Where holes cannot be made, space comes back only with a whole file.
  auto const full_at = std::max<std::int64_t>(ledger().disk.bytes() / 16, 1 << 30);
  auto const folder = prepare_spill_folder(ceilings);
  std::shared_ptr<SpillFile> file;
  {
    std::scoped_lock const lock{ledger().mutex};
    file = ledger().spill_files[folder].lock();
  }
  if (file && !file->is_shared() && file->end_ < full_at) return file;
  file = std::make_shared<SpillFile>(folder);
  std::scoped_lock const lock{ledger().mutex};
  std::erase_if(ledger().spill_files, [](auto const& entry) { return entry.second.expired(); });
  ledger().spill_files[folder] = file;
  return file;
}

SpillFile::SpillFile(std::string folder)
    : folder_{std::move(folder)},
      generation_{ledger().generation},
      descriptor_{open_nameless(folder_)} {}

SpillFile::~SpillFile() { close(descriptor_); }

bool SpillFile::is_shared() const { return generation_ != ledger().generation; }

DiskReservation::DiskReservation(std::int64_t bytes, Ceilings const& ceilings)
    : file_{prepare_spill_folder(ceilings)}, bytes_{bytes}, charge_{charge_disk(bytes, ceilings)} {
  while (fallocate(file_.descriptor_, 0, 0, bytes) != 0 && errno != EOPNOTSUPP) {
    if (errno != EINTR) fail_to_write(file_.folder_, last_error());
  }
}

void DiskReservation::keep_share(std::int64_t part, std::int64_t whole) {
  auto const kept = static_cast<std::int64_t>(
      static_cast<double>(bytes_) * static_cast<double>(part) / static_cast<double>(whole));
  charge_ = ledger().disk.charge(kept, unlimited);
  if (ftruncate(file_.descriptor_, kept) != 0) fail_to_write(file_.folder_, last_error());
}

Spilled::Spilled(std::int64_t size, Ceilings const& ceilings)
    : charge_{charge_disk(size, ceilings)},
      file_{SpillFile::current(ceilings)},
      size_{size},
      start_{file_->end_.fetch_add(round_up(size, segment_bytes))},
      checksums_(ceil_div(size, segment_bytes)) {}

Spilled::~Spilled() {
  if (file_->is_shared()) return;
  // Where this fails, the space comes back with the file.
  fallocate(file_->descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start_,
            round_up(size_, segment_bytes));
}

void Spilled::write(std::int64_t offset, std::span<std::uint8_t const> bytes) {
  for (std::int64_t at = 0; at < std::ssize(bytes); at += segment_bytes) {
    checksums_[(offset + at) / segment_bytes] = checksum_of_segment(bytes.subspan(at));
  }
  if (auto const error = transfer_all(pwrite, file_->descriptor_, bytes, start_ + offset)) {
    fail_to_write(file_->folder_, error);
  }
}

void Spilled::read(std::int64_t offset, std::span<std::uint8_t> into) const {
  // Little enough to be in the cache still when it is checked.
  constexpr std::int64_t most_at_once = 16 * segment_bytes;
  while (!into.empty()) {
    auto const skipped = offset % segment_bytes;
    auto taken = std::min(std::ssize(into) / segment_bytes * segment_bytes, most_at_once);
    if (skipped == 0 && taken > 0) {
      read_segments(offset, into.first(taken));
    } else {
      std::array<std::uint8_t, segment_bytes> segment;
      auto const length = std::min(segment_bytes, size_ - (offset - skipped));
      read_segments(offset - skipped, std::span{segment}.first(length));
      taken = std::min(std::ssize(into), length - skipped);
      std::copy_n(segment.begin() + skipped, taken, into.begin());
    }
    offset += taken;
    into = into.subspan(taken);
  }
}

void Spilled::read_segments(std::int64_t offset, std::span<std::uint8_t> into) const {
  constexpr auto const* way_out = "; scan or load the data again";
  if (auto const error = transfer_all(pread, file_->descriptor_, into, start_ + offset)) {
    fail(file_->folder_, "has a file that cannot be read back (", error.message(), ")", way_out);
  }
  for (std::int64_t at = 0; at < std::ssize(into); at += segment_bytes) {
    if (checksums_[(offset + at) / segment_bytes] != checksum_of_segment(into.subspan(at))) {
      fail(file_->folder_, "has a damaged file: the checksum at byte ", start_ + offset + at,
           " is wrong", way_out);
    }
  }
}

}  // namespace headrace
