#include "sources/json/block.hpp"

#include <algorithm>

#include "headrace/error.hpp"
#include "sources/json/observer.hpp"

namespace headrace::json {
namespace {

/// Calls `visit(begin, end)` for the records that start before `stop`, and returns the next start.
template <class Visit>
std::int64_t for_records(Window& window, Framing framing, std::int64_t begin, std::int64_t stop,
                         Visit const& visit) {
  while (begin < stop) {
    auto const record = find_record(window, framing, begin);
    visit(begin, record.end);
    begin = record.next;
  }
  return begin;
}

template <class Visit>
void for_rows(Window& window, JsonFile const& file, Block const& block, Visit const& visit) {
  for_records(window, file.outline.framing, block.begin, block.end, [&](auto begin, auto end) {
    if (!std::ranges::binary_search(block.skipped, begin)) visit(begin, end);
  });
}

SurveyedBlock start_survey(Stretch const& stretch) {
  SurveyedBlock found;
  if (stretch.dead_ends != nullptr) found.columns = stretch.dead_ends->dead_ends();
  return found;
}

void observe_alone(Parser& parser, Observer observer, bool bare, Shape* columns) {
  parser.rewind();
  observer.observe_record(bare, columns);
  if (!parser.is_at_end()) parser.fail(parser.position(), "more text follows the record");
}

SurveyedBlock survey_each(Parser& parser, JsonFile const& file, Stretch const& stretch,
                          bool skip_bad) {
  auto found = start_survey(stretch);
  auto const survey_one = [&](std::int64_t begin, std::int64_t end) {
    try {
      parser.index(begin, end);
      // A bad record must leave no trace in the types.
      if (skip_bad) observe_alone(parser, {parser, true}, file.outline.bare, nullptr);
      observe_alone(parser, {parser, false}, file.outline.bare, &found.columns);
      ++found.block.rows;
    } catch (Fault& fault) {
      fault.record = begin;
      if (!skip_bad) throw;
      if (!found.first_skipped) found.first_skipped = fault;
      found.block.skipped.push_back(begin);
    }
  };
  found.block.begin = stretch.begin;
  found.block.end =
      for_records(parser.window, file.outline.framing, stretch.begin, stretch.stop, survey_one);
  return found;
}

/// Whether what follows the record that started there is as the framing wants it.
bool passes_separator(Parser& parser, Framing framing, char const* record, bool ends_file) {
  if (framing == Framing::sequence) return true;
  if (framing == Framing::array) {
    if (parser.skip(',')) return !(ends_file && parser.is_at_end());
    return ends_file && parser.skip(']') && parser.is_at_end();
  }
  std::string_view const line{record, parser.position()};
  auto const end = line.find('\n');
  return end == std::string_view::npos ? ends_file && parser.is_at_end()
                                       : record + end > parser.last_position();
}

/// Nothing if the records are not all sound, or do not end at the stop.
std::optional<SurveyedBlock> survey_together(Parser& parser, JsonFile const& file,
                                             Stretch const& stretch, bool skip_bad) try {
  auto found = start_survey(stretch);
  found.block = {.begin = stretch.begin, .end = stretch.stop, .is_plain = true, .skipped = {}};
  parser.window.reach(stretch.stop);
  parser.index(stretch.begin, stretch.stop);
  Observer observer{parser, skip_bad};
  for (; !parser.is_at_end(); ++found.block.rows) {
    auto const* const record = parser.position();
    observer.observe_record(file.outline.bare, &found.columns);
    if (!passes_separator(parser, file.outline.framing, record, stretch.stop == file.text_end)) {
      return std::nullopt;
    }
  }
  return found;
} catch (Fault const&) {
  return std::nullopt;
}

}  // namespace

SurveyedBlock survey_block(Parser& parser, JsonFile const& file, Stretch const& stretch,
                           bool skip_bad) {
  auto found =
      stretch.stop_is_likely ? survey_together(parser, file, stretch, skip_bad) : std::nullopt;
  return found ? *std::move(found) : survey_each(parser, file, stretch, skip_bad);
}

void decode_indexed(Parser& parser, JsonFile const& file, RowRange rows, Builder& builder) {
  parser.rewind();
  for (std::int64_t row = 0; row < rows.end; ++row) {
    if (row < rows.begin) {
      parser.skip_value();
    } else {
      builder.append_record(parser, file.outline.bare);
    }
    parser.skip(',');
  }
}

void decode_blocks(Parser& parser, JsonFile const& file, std::span<Block const> blocks,
                   RowRange rows, Builder& builder) try {
  auto const decode = [&](std::int64_t begin, std::int64_t end, std::int64_t count) {
    if (rows.begin < count && rows.end > 0) {
      parser.index(begin, end);
      decode_indexed(parser, file, {rows.begin, std::min(rows.end, count)}, builder);
    }
    rows = {rows.begin - count, rows.end - count};
  };
  // The next record's first byte shows where the space before it ends.
  if (file.is_remote()) parser.window.open(file, blocks.front().begin, blocks.back().end + 1);
  for (auto const& block : blocks) {
    if (!file.is_remote()) parser.window.open(file, block.begin, block.end + 1);
    if (block.is_plain) {
      decode(block.begin, block.end, block.rows);
    } else {
      for_rows(parser.window, file, block, [&](auto begin, auto end) { decode(begin, end, 1); });
    }
    if (&block == blocks.data()) {
      builder.expect_times((blocks.back().end - block.begin) / (block.end - block.begin));
    }
  }
} catch (Fault const& fault) {
  throw DataError{fault.describe(file)};
}

std::int64_t offset_of_row(JsonFile const& file, Block const& block, std::int64_t row) {
  Window window;
  window.open(file, block.begin, block.end);
  auto offset = block.begin;
  for_rows(window, file, block, [&](auto begin, auto) { offset = row-- == 0 ? begin : offset; });
  return offset;
}

}  // namespace headrace::json
