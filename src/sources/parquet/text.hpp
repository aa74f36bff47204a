#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "table/types.hpp"
#include "table/workspace.hpp"

namespace headrace::pq {

/// The texts of a column chunk: its dictionary's, and then those of its plain pages, each of which
/// has a place for every row. Each is the address of a text's length, or null if it is unused.
struct TextEntries {
  std::uint8_t const** addresses = nullptr;
  std::int64_t count = 0;
};

/// From each row's entry number, makes the text or dictionary array that a Piece gives.
std::shared_ptr<arrow::ArrayData> assemble_text(arrow::ArrayData const& numbers,
                                                TextEntries entries, TypePointer const& type,
                                                Workspace const& work);

}  // namespace headrace::pq
