#include "sources/parquet/page_reading.hpp"

#include <arrow/util/compression.h>
#include <arrow/util/crc32.h>

#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "core/recycler.hpp"
#include "memory/pinned_ring.hpp"
#include "sources/parquet/page_walker.hpp"

namespace headrace::pq {
namespace {

constexpr std::int64_t page_alignment = 16;

/// Walks several extents in turn, pointing each page at its bytes in a copy of their range.
class PageCollector {
 public:
  PageCollector(FragmentPlan const& plan, std::span<Extent const> extents, File const& file)
      : plan_{&plan}, extents_{extents}, file_{&file}, start_{extents.front().offset} {}

  [[nodiscard]] std::int64_t range_bytes() const { return extents_.back().end() - start_; }

  /// Reads the part of the range at `offset`, and adds the pages that start in it.
  void read(std::int64_t offset, std::span<std::uint8_t> into, PageSet& set) {
    Window const window{.offset = start_ + offset, .bytes = into};
    file_->read(window.offset, into);
    for (; current_ < extents_.size(); ++current_, walker_.reset()) {
      if (!walker_) walker_.emplace(*plan_, extents_[current_], *file_);
      while (auto found = walker_->next(window, window.end())) {
        found->page.stored = set.stored.data() + (found->offset - start_);
        set.pages.push_back(found->page);
      }
      if (!walker_->done()) return;
    }
  }

 private:
  FragmentPlan const* plan_;
  std::span<Extent const> extents_;
  File const* file_;
  std::int64_t start_;
  std::size_t current_ = 0;
  std::optional<PageWalker> walker_;
};

class HostDecompressor {
 public:
  explicit HostDecompressor(FragmentPlan const& plan) : plan_{&plan} {}

  void decompress(Page const& page) {
    if (page.has_checksum &&
        arrow::internal::crc32(0, page.stored, page.stored_size) != page.checksum) {
      fail(page, describe_damage(Damage::checksum));
    }
    auto const raw = page.compressed ? page.level_bytes : page.size;
    std::memcpy(page.data, page.stored, raw);
    if (raw == page.size) return;
    auto const size = codec_for(page).Decompress(page.stored_size - raw, page.stored + raw,
                                                 page.size - raw, page.data + raw);
    if (!size.ok() || std::cmp_not_equal(*size, page.size - raw))
      fail(page, describe_damage(Damage::compression));
  }

 private:
  arrow::util::Codec& codec_for(Page const& page) {
    auto const type = plan_->chunks[page.column].codec;
    if (!codec_ || codec_->compression_type() != type) {
      auto made = arrow::util::Codec::Create(type);
      if (!made.ok()) fail(page, made.status().message());
      codec_ = *std::move(made);
    }
    return *codec_;
  }

  [[noreturn]] void fail(Page const& page, std::string const& cause) const {
    plan_->place(page.column).fail(page.ordinal, cause);
  }

  FragmentPlan const* plan_;
  std::unique_ptr<arrow::util::Codec> codec_;
};

}  // namespace

std::int64_t PageSet::data_bytes() const {
  std::int64_t bytes = 0;
  for (auto const& page : pages) bytes += round_up<std::int64_t>(page.size, page_alignment);
  return bytes;
}

void PageSet::set_data(Buffer buffer) {
  data = std::move(buffer);
  auto* next = data.data();
  for (auto& page : pages) {
    page.data = next;
    next += round_up<std::int64_t>(page.size, page_alignment);
  }
}

PageSet ship_pages(FragmentPlan const& plan, std::span<Extent const> extents, File const& file,
                   Device device, Allocator& allocator) {
  PageCollector collector{plan, extents, file};
  PageSet set;
  set.stored = allocator.scratch(collector.range_bytes());
  // An object is asked for the whole range at once. No slot is filled for an empty range, whose
  // lack of pages must still be noticed.
  Buffer whole;
  if (file.is_remote() || set.stored.size == 0) {
    whole = allocator.host_scratch(set.stored.size);
    collector.read(0, {whole.data(), static_cast<std::size_t>(whole.size)}, set);
  }
  auto const ring = borrow<PinnedRing>(device);
  if (whole.memory) {
    ring->upload_async(set.stored.data(), whole.data(), whole.size);
  } else {
    ring->upload_async(set.stored.data(), set.stored.size,
                       [&](auto offset, auto slot) { collector.read(offset, slot, set); });
  }
  set.set_data(allocator.scratch(set.data_bytes()));
  set.uploaded = ring->mark();
  return set;
}

PageSet decompress_pages(FragmentPlan const& plan, std::span<Extent const> extents,
                         File const& file, Allocator& allocator, ThreadPool& pool) {
  PageCollector collector{plan, extents, file};
  PageSet set;
  set.stored = allocator.host_scratch(collector.range_bytes());
  collector.read(0, {set.stored.data(), static_cast<std::size_t>(set.stored.size)}, set);
  set.set_data(allocator.host_scratch(set.data_bytes()));
  // A long chunk is shared with threads that have nothing else to do.
  constexpr std::int64_t share_bytes = 8 << 20;
  auto const count = std::ssize(set.pages);
  auto const shares = std::min(count, ceil_div(set.data.size + 1, share_bytes));
  pool.parallel_for(shares, [&](std::int64_t share) {
    HostDecompressor decompressor{plan};
    for (auto i = count * share / shares; i < count * (share + 1) / shares; ++i) {
      decompressor.decompress(set.pages[i]);
      set.pages[i].stored = nullptr;
    }
  });
  set.stored = {};
  return set;
}

void upload_pages(PageSet& set, Device device, Allocator& allocator) {
  auto const ring = borrow<PinnedRing>(device);
  auto const host = set.data;
  set.set_data(allocator.scratch(host.size));
  ring->upload_async(set.data.data(), host.data(), host.size);
  set.uploaded = ring->mark();
}

}  // namespace headrace::pq
