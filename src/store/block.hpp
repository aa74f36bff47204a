#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "headrace/store.hpp"
#include "store/holding.hpp"
#include "store/place.hpp"

namespace headrace {

/// What a call lends the Store while it writes or reads.
struct StoreAccess {
  Allocator* allocator = nullptr;
  ThreadPool* pool = nullptr;
  Ceilings ceilings;
};

struct ByteRange {
  std::int64_t offset = 0;
  std::int64_t size = 0;
};

/// Bytes that move between the tiers as a whole. Whoever has a pointer into its memory keeps it
/// there, so nothing ever waits for a block, and any thread may call anything.
class StoredBlock : public std::enable_shared_from_this<StoredBlock> {
 public:
  /// `fill` writes the bytes on `home`. They stay in the highest tier from there that has room.
  static std::shared_ptr<StoredBlock> write(std::shared_ptr<Holding> holding, Device home,
                                            std::int64_t size, StoreAccess const& access,
                                            std::function<void(Buffer const&)> const& fill);
  /// Takes over pages or a result on the holding's device.
  static std::shared_ptr<StoredBlock> adopt(std::shared_ptr<Holding> holding, Buffer const& buffer);

  /// For the two functions above.
  StoredBlock(std::shared_ptr<Holding> holding, Device home, std::int64_t size, Place place);
  StoredBlock(StoredBlock const&) = delete;
  StoredBlock& operator=(StoredBlock const&) = delete;
  ~StoredBlock();

  [[nodiscard]] std::int64_t size() const { return size_; }

  /// The block's own memory if it is on `device`, and else copies in working memory. `device` is
  /// the allocator's or the CPU. A dataset's block that is much read moves up if there is room.
  std::vector<Buffer> read(std::span<ByteRange const> ranges, Device device,
                           StoreAccess const& access);
  /// A copy on the host that is a result of its own.
  Buffer copy_to_host();
  /// The memory at home, to which a result returns first. Null for pages that were dropped.
  std::shared_ptr<void> lend();

  /// Leaves `device` for the next tier with room. It stays if it is used meanwhile.
  void move_down(Device device, Ceilings const& ceilings);

  /// Under the ledger's mutex.
  [[nodiscard]] bool is_idle() const { return place_.memory.use_count() == 1; }
  /// Under the ledger's mutex: whether its memory is in an Account.
  [[nodiscard]] bool is_counted() const;

 private:
  /// Apart from the constructor, since those who find the block must be able to share it.
  std::shared_ptr<StoredBlock> enlist();
  /// Where it is now, which counts as a use.
  Place use(std::int64_t bytes);
  /// Fails if it has moved since it was at `from`, or if its uses have passed `most_uses`.
  bool relocate(Place const& from, Place to, std::int64_t most_uses);
  void move_up(Device reader, StoreAccess const& access);

  std::shared_ptr<Holding> holding_;
  Device home_;
  std::int64_t size_;

  // Under the ledger's mutex.
  std::int64_t age_ = 0;
  Place place_;
  std::int64_t uses_ = 0;
  std::int64_t bytes_fetched_ = 0;
};

}  // namespace headrace
