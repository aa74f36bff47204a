#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "io/file.hpp"
#include "sources/parquet/fragment_plan.hpp"
#include "sources/parquet/page_header.hpp"

namespace headrace::pq {

/// Bytes of the file that are at hand.
struct Window {
  std::int64_t offset = 0;
  std::span<std::uint8_t const> bytes;

  [[nodiscard]] std::int64_t end() const { return offset + std::ssize(bytes); }
};

/// A page that has no memory yet.
struct FoundPage {
  Page page;
  std::int64_t header_offset = 0;
  std::int64_t offset = 0;  ///< Of its stored bytes in the file.
};

/// Finds and checks an extent's page headers while its bytes stream past.
class PageWalker {
 public:
  PageWalker(FragmentPlan const& plan, Extent const& extent, File const& file);

  [[nodiscard]] bool done() const;

  /// The next page that starts before `limit`. A header that the window lacks is read apart.
  std::optional<FoundPage> next(Window window, std::int64_t limit);

 private:
  [[nodiscard]] PageHeader read_header(Window window) const;
  [[nodiscard]] Page describe(PageHeader const& header) const;
  void describe_dictionary(PageHeader const& header, Page& page) const;
  void describe_data(PageHeader const& header, Page& page) const;
  void require(bool condition, char const* otherwise) const;

  ChunkPlan const* chunk_;
  Extent extent_;
  File const* file_;
  Place place_;
  bool v2_always_compressed_;
  std::int64_t position_;
  std::int64_t rows_seen_ = 0;
  int ordinal_;
};

char const* describe_damage(Damage damage);

}  // namespace headrace::pq
