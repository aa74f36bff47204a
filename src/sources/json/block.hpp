#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sources/json/builder.hpp"
#include "sources/json/shape.hpp"
#include "sources/json/splitter.hpp"
#include "table/targets.hpp"

namespace headrace::json {

/// Whole records, with what stands between them and the next.
struct Block {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t rows = 0;
  bool is_plain = false;              ///< Whether its tokens can be found all at once.
  std::vector<std::int64_t> skipped;  ///< Where its bad records start.
};

struct JsonFile : PlainFile {
  Outline outline;
  std::vector<Block> blocks;
};

struct SurveyedBlock {
  Block block;
  Shape columns;
  std::optional<Fault> first_skipped;
};

/// The records from the one at `begin` to the last that starts before `stop`.
struct Stretch {
  std::int64_t begin = 0;
  std::int64_t stop = 0;
  bool stop_is_likely = false;       ///< To start a record, which saves looking for each.
  Shape const* dead_ends = nullptr;  ///< Of the blocks so far, if there are any.
};

/// Checks records, of which the parser's window has the first. If the block is plain, the parser
/// then has its tokens. Throws Fault.
SurveyedBlock survey_block(Parser& parser, JsonFile const& file, Stretch const& stretch,
                           bool skip_bad);

/// Decodes these of the records whose tokens the parser has. Throws Fault.
void decode_indexed(Parser& parser, JsonFile const& file, RowRange rows, Builder& builder);

/// Reads blocks that follow each other, and decodes these of their rows. Throws DataError.
void decode_blocks(Parser& parser, JsonFile const& file, std::span<Block const> blocks,
                   RowRange rows, Builder& builder);

/// Where one of the block's rows starts.
std::int64_t offset_of_row(JsonFile const& file, Block const& block, std::int64_t row);

}  // namespace headrace::json
