#include "sources/parquet/page_walker.hpp"

#include <parquet/metadata.h>
#include <parquet/types.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace headrace::pq {

using parquet::Encoding;
using parquet::PageType;

PageWalker::PageWalker(FragmentPlan const& plan, Extent const& extent, File const& file)
    : chunk_{&plan.chunks[extent.column]},
      extent_{extent},
      file_{&file},
      place_{plan.place(extent.column)},
      // Arrow before 3.0 marked compressed pages as not compressed.
      v2_always_compressed_{plan.footer->metadata->writer_version().VersionLt(
          parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())},
      position_{extent.offset},
      ordinal_{extent.first_ordinal} {}

bool PageWalker::done() const {
  return extent_.rows > 0 ? rows_seen_ == extent_.rows : position_ == extent_.end();
}

std::optional<FoundPage> PageWalker::next(Window window, std::int64_t limit) {
  while (!done()) {
    if (position_ == extent_.end()) {
      place_.fail(ordinal_,
                  text("the column chunk ends ", extent_.rows - rows_seen_, " rows early"));
    }
    if (position_ >= limit) break;
    auto const header = read_header(window);
    auto const offset = position_ + header.header_bytes;
    require(header.stored_size >= 0 && header.uncompressed_size >= 0, "its header is malformed");
    require(header.stored_size <= extent_.end() - offset,
            "it runs past the end of its column chunk");

    std::optional<FoundPage> found;
    if (header.type != PageType::INDEX_PAGE) {
      found = {.page = describe(header), .header_offset = position_, .offset = offset};
      if (found->page.values != Values::dictionary) rows_seen_ += header.count;
    }
    position_ = offset + header.stored_size;
    ++ordinal_;
    if (found && header.count > 0) return found;
  }
  return std::nullopt;
}

PageHeader PageWalker::read_header(Window window) const {
  constexpr std::int64_t largest_header = 16 << 20;
  auto const room = std::min(extent_.end() - position_, largest_header);
  if (position_ >= window.offset && position_ < window.end()) {
    auto const at_hand = std::min(room, window.end() - position_);
    auto const header = parse_page_header(window.bytes.subspan(position_ - window.offset, at_hand));
    if (header) return *header;
  }
  for (std::int64_t size = 256;; size *= 16) {
    std::vector<std::uint8_t> bytes(std::min(size, room));
    file_->read(position_, bytes);
    if (auto const header = parse_page_header(bytes)) return *header;
    require(size < room, "its header is malformed");
  }
}

Page PageWalker::describe(PageHeader const& header) const {
  // No encoding of numbers comes near this, and a damaged size must not be allocated.
  constexpr std::int64_t most_bytes_per_value = 32;
  constexpr std::int64_t slack = 1 << 20;
  require(header.count >= 0 &&
              (chunk_->kind == ValueKind::text ||
               header.uncompressed_size <= slack + header.count * most_bytes_per_value),
          "its header is malformed");
  Page page;
  page.stored_size = header.stored_size;
  page.size = header.uncompressed_size;
  page.has_checksum = header.checksum.has_value();
  page.checksum = header.checksum.value_or(0);
  page.count = header.count;
  page.column = extent_.column;
  page.ordinal = ordinal_;
  page.codec = device_codec(chunk_->codec);
  page.compressed = chunk_->codec != arrow::Compression::UNCOMPRESSED &&
                    (header.compressed || v2_always_compressed_);
  if (!page.compressed) page.size = page.stored_size;

  if (header.type == PageType::DICTIONARY_PAGE) {
    describe_dictionary(header, page);
  } else {
    describe_data(header, page);
  }
  return page;
}

void PageWalker::describe_dictionary(PageHeader const& header, Page& page) const {
  page.values = Values::dictionary;
  require(ordinal_ == 0, "a dictionary stands after other pages");
  require(header.encoding == Encoding::PLAIN || header.encoding == Encoding::PLAIN_DICTIONARY,
          "the dictionary has an unknown encoding");
  require(std::int64_t{page.count} * stored_bits(chunk_->kind) <= std::int64_t{page.size} * 8,
          "the dictionary is shorter than its header says");
}

void PageWalker::describe_data(PageHeader const& header, Page& page) const {
  require(header.type == PageType::DATA_PAGE || header.type == PageType::DATA_PAGE_V2,
          "its type is unknown");
  require(header.count <= extent_.rows - rows_seen_, "it has more rows than its row group");
  page.first_row = extent_.first_row + rows_seen_;

  if (header.encoding == Encoding::RLE_DICTIONARY ||
      header.encoding == Encoding::PLAIN_DICTIONARY) {
    page.values = Values::indices;
  } else if (header.encoding == Encoding::RLE && chunk_->kind == ValueKind::boolean) {
    page.values = Values::boolean_runs;
  } else if (header.encoding == Encoding::BYTE_STREAM_SPLIT && is_expandable(chunk_->kind)) {
    page.values = Values::byte_streams;
  } else if (header.encoding == Encoding::DELTA_BINARY_PACKED && is_expandable(chunk_->kind) &&
             stored_bits(chunk_->kind) >= 32) {
    page.values = Values::deltas;
  } else {
    require(header.encoding == Encoding::PLAIN, "its encoding is not one that the footer lists");
  }

  if (header.type == PageType::DATA_PAGE_V2) {
    auto const bytes = std::int64_t{header.definition_bytes} + header.repetition_bytes;
    require(header.definition_bytes >= 0 && header.repetition_bytes >= 0 &&
                std::cmp_less_equal(bytes, std::min(page.size, page.stored_size)),
            "its levels are longer than the page");
    page.level_bytes = static_cast<std::uint32_t>(bytes);
    page.repetition_bytes = header.repetition_bytes;
    if (chunk_->nullable) page.levels = Levels::runs;
  } else if (chunk_->nullable) {
    require(header.level_encoding == Encoding::RLE || header.level_encoding == Encoding::BIT_PACKED,
            "its levels have an unknown encoding");
    page.levels =
        header.level_encoding == Encoding::RLE ? Levels::runs_after_length : Levels::bit_packed;
  }
}

void PageWalker::require(bool condition, char const* otherwise) const {
  if (!condition) place_.fail(ordinal_, text("the page is damaged: ", otherwise));
}

char const* describe_damage(Damage damage) {
  switch (damage) {
    case Damage::checksum:
      return "the page is damaged: its checksum does not match";
    case Damage::compression:
      return "the page is damaged: it does not decompress to the size in its header";
    case Damage::levels:
      return "the page is damaged: its definition levels are malformed";
    case Damage::values:
      return "the page is damaged: it has fewer values than rows that need one";
    case Damage::index:
      return "the page is damaged: it refers to an entry that its dictionary lacks";
    default:
      return "a time is outside the range of the column's type; a matrix can hold it, as seconds";
  }
}

}  // namespace headrace::pq
