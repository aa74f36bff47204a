#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>

namespace headrace {

/// Keeps items on the device between passes, within a budget. The first to arrive stay: under
/// repeated scans, evicting the least recently used would keep nothing that is asked for again.
template <class Item>
class Store {
 public:
  explicit Store(std::int64_t budget) : budget_{budget} {}

  void offer(std::int64_t key, std::shared_ptr<Item> item, std::int64_t bytes) {
    if (bytes_ + bytes <= budget_ && items_.emplace(key, std::move(item)).second) bytes_ += bytes;
  }

  /// Null if the item must be read again.
  [[nodiscard]] std::shared_ptr<Item> find(std::int64_t key) const {
    auto const found = items_.find(key);
    return found == items_.end() ? nullptr : found->second;
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t budget_;
  std::int64_t bytes_ = 0;
  std::unordered_map<std::int64_t, std::shared_ptr<Item>> items_;
};

}  // namespace headrace
