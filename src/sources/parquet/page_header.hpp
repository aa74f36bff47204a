#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace headrace::pq {

/// The fields of Parquet's PageHeader that we use, unchecked; -1 where one is missing.
struct PageHeader {
  std::int64_t header_bytes = 0;
  std::int32_t type = -1;
  std::int32_t uncompressed_size = -1;
  std::int32_t stored_size = -1;
  std::optional<std::uint32_t> checksum;
  std::int32_t count = -1;
  std::int32_t encoding = -1;
  std::int32_t level_encoding = -1;
  std::int32_t definition_bytes = 0;
  std::int32_t repetition_bytes = 0;
  bool compressed = true;
};

/// Empty if the bytes do not start with a whole Thrift structure.
/// Arrow's page reader needs a chunk in one piece, and hides a dictionary's size and all checksums.
std::optional<PageHeader> parse_page_header(std::span<std::uint8_t const> bytes);

}  // namespace headrace::pq
