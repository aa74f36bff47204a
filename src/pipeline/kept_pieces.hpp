#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>

#include "pipeline/source.hpp"
#include "store/block.hpp"

namespace headrace {

/// Pieces that one call keeps on its device between passes. They stay until the Store drops them
/// for want of memory. If not all fit they are spread evenly, so that reading the others overlaps
/// their use.
class KeptPieces {
 public:
  KeptPieces(Device device, std::int64_t room, Plan const& plan)
      : holding_{std::make_shared<Holding>(Keeping::pages, device, Ceilings{})}, room_{room} {
    for (auto const& fragment : plan.fragments())
      expected_ += static_cast<double>(fragment.piece_bytes);
  }

  void offer(std::size_t fragment, std::shared_ptr<Piece const> const& piece) {
    if (piece->bytes() > room_ - bytes_ || room_ == 0 || blocks_.contains(fragment)) return;
    offered_ += static_cast<double>(piece->bytes());
    if (static_cast<double>(bytes_) * expected_ > static_cast<double>(room_) * offered_) return;
    Buffer const whole{.memory = std::const_pointer_cast<Piece>(piece), .size = piece->bytes()};
    blocks_.emplace(fragment, StoredBlock::adopt(holding_, whole));
    bytes_ += whole.size;
  }

  /// Null if it must be read again.
  [[nodiscard]] std::shared_ptr<Piece const> find(std::size_t fragment) const {
    auto const found = blocks_.find(fragment);
    if (found == blocks_.end()) return nullptr;
    return std::static_pointer_cast<Piece const>(found->second->lend());
  }

  /// Dropped ones count too.
  [[nodiscard]] std::size_t size() const { return blocks_.size(); }
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t room() const { return room_; }

 private:
  std::shared_ptr<Holding> holding_;
  std::int64_t room_;
  std::int64_t bytes_ = 0;
  double expected_ = 0;
  double offered_ = 0;
  std::unordered_map<std::size_t, std::shared_ptr<StoredBlock>> blocks_;
};

}  // namespace headrace
