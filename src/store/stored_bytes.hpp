#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "store/block.hpp"

namespace headrace {

/// A run of bytes on the host or on disk, such as a file that has been unpacked.
class StoredBytes {
 public:
  explicit StoredBytes(std::shared_ptr<Holding> holding) : holding_{std::move(holding)} {}

  [[nodiscard]] std::int64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  void append(std::span<std::uint8_t const> bytes);
  /// Any number of threads may read at once.
  void read(std::int64_t offset, std::span<std::uint8_t> into) const;

 private:
  std::shared_ptr<Holding> holding_;
  std::vector<std::shared_ptr<StoredBlock>> blocks_;
  std::vector<std::int64_t> ends_;
};

}  // namespace headrace
