#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "store/block.hpp"

namespace headrace {

/// A long run of bytes that is read at about the speed of a file, such as one that was unpacked.
/// It goes to disk once the Store has a little in memory, and stays in memory only if that fails.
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
