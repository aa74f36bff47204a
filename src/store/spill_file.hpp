#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "store/ceilings.hpp"

namespace headrace {

/// A file that never has a name: only this user can open it, and it is gone with its last user,
/// however the process ends. Failures are SpillErrors that name the folder.
class SpillFile {
 public:
  /// The one that is being filled in the ceilings' folder. All that is kept shares a few files, or
  /// the process could run out of descriptors.
  static std::shared_ptr<SpillFile> current(Ceilings const& ceilings);

  explicit SpillFile(std::string folder);
  SpillFile(SpillFile const&) = delete;
  SpillFile& operator=(SpillFile const&) = delete;
  ~SpillFile();

  /// After a fork two processes have the file, so neither may change it.
  [[nodiscard]] bool is_shared() const;

 private:
  friend class Spilled;
  friend class DiskReservation;

  std::string folder_;
  int generation_;
  int descriptor_;
  std::atomic<std::int64_t> end_ = 0;
};

/// A stretch of a spill file. The checksums stay in memory.
class Spilled {
 public:
  /// Each has a checksum, so writes start at a multiple of this.
  static constexpr std::int64_t segment_bytes = 16 << 10;

  Spilled(std::int64_t size, Ceilings const& ceilings);
  Spilled(Spilled const&) = delete;
  Spilled& operator=(Spilled const&) = delete;
  ~Spilled();

  void write(std::int64_t offset, std::span<std::uint8_t const> bytes);
  /// Any number of threads may read at once.
  void read(std::int64_t offset, std::span<std::uint8_t> into) const;

 private:
  void read_segments(std::int64_t offset, std::span<std::uint8_t> into) const;

  std::shared_ptr<void> charge_;
  std::shared_ptr<SpillFile> file_;
  std::int64_t size_;
  std::int64_t start_;
  std::vector<std::uint32_t> checksums_;
};

/// Room on disk that is held for someone else to write.
class DiskReservation {
 public:
  DiskReservation(std::int64_t bytes, Ceilings const& ceilings);

  /// Frees all but this share of it.
  void keep_share(std::int64_t part, std::int64_t whole);

 private:
  SpillFile file_;
  std::int64_t bytes_;
  std::shared_ptr<void> charge_;
};

/// The bytes of all spill files.
std::int64_t spilled_bytes();

/// Makes the folder if it is missing, and returns it.
std::string prepare_spill_folder(Ceilings const& ceilings);

/// What may still be written there. Some of the file system is left to others.
std::int64_t spill_room(Ceilings const& ceilings);

}  // namespace headrace
