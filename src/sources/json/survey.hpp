#pragma once

#include <cstdint>
#include <vector>

#include "headrace/scan.hpp"
#include "pipeline/run.hpp"
#include "sources/json/block.hpp"
#include "sources/json/early_table.hpp"

namespace headrace::json {

struct Survey {
  std::vector<JsonFile> files;
  Shape columns;
  Skipped skipped;
};

/// What is parsed at a time. It fits a core's cache, with what it decodes to.
std::int64_t block_bytes(Run& run);

/// Reads the files once on all threads: finds their blocks and counts their rows. If there is a
/// table, it is offered each block in order.
Survey survey(std::vector<FileStamp> const& stamps, bool skip_bad, EarlyTable* table, Run& run);

}  // namespace headrace::json
