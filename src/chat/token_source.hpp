#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "headrace/chat.hpp"
#include "pipeline/source.hpp"
#include "store/stored_bytes.hpp"

namespace headrace::chat {

inline constexpr Token starts_sample = most_id + 1;

/// Rows without their padding, in a sixth of the bytes of their columns.
struct TokenRows {
  StoredBytes tokens;
  std::vector<std::int64_t> offsets;
};

/// The columns of `Packer::finish`, which are made as they are read.
std::shared_ptr<Source const> token_source(TokenRows rows, PackSpec const& spec);

}  // namespace headrace::chat
