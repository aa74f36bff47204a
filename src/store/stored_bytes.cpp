#include "store/stored_bytes.hpp"

#include <algorithm>
#include <optional>

#include "headrace/error.hpp"

namespace headrace {
namespace {

/// Its users have their own threads.
struct Alone {
  explicit Alone(std::optional<std::int64_t> host_ceiling) { access.ceilings.host = host_ceiling; }

  Allocator allocator{Device{}};
  ThreadPool pool{1, Device{}};
  StoreAccess access{.allocator = &allocator, .pool = &pool, .ceilings = {}};
};

}  // namespace

void StoredBytes::append(std::span<std::uint8_t const> bytes) {
  constexpr std::int64_t a_little = 128 << 20;
  auto const write = [&](std::optional<std::int64_t> host_ceiling) {
    return StoredBlock::write(holding_, {}, std::ssize(bytes), Alone{host_ceiling}.access,
                              [&](Buffer const& block) { std::ranges::copy(bytes, block.data()); });
  };
  try {
    blocks_.push_back(write(a_little));
  } catch (SpillError const&) {
    blocks_.push_back(write(std::nullopt));
  }
  ends_.push_back(size() + std::ssize(bytes));
}

void StoredBytes::read(std::int64_t offset, std::span<std::uint8_t> into) const {
  for (auto i = std::ranges::upper_bound(ends_, offset) - ends_.begin(); !into.empty(); ++i) {
    ByteRange const range{.offset = offset - (ends_[i] - blocks_[i]->size()),
                          .size = std::min(std::ssize(into), ends_[i] - offset)};
    auto const bytes = blocks_[i]->read({&range, 1}, {}, Alone{0}.access).front();
    std::copy_n(bytes.data(), bytes.size, into.begin());
    offset += bytes.size;
    into = into.subspan(bytes.size);
  }
}

}  // namespace headrace
