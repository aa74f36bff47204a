#include "sources/csv/survey.hpp"

#include <arrow/buffer.h>
#include <arrow/csv/chunker.h>

#include <algorithm>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace::csv {
namespace {

/// How many of the bytes are whole records.
std::int64_t whole_records(TextFile const& file, std::string const& bytes) {
  if (bytes.find('"') == std::string::npos) {
    return static_cast<std::int64_t>(bytes.find_last_of("\r\n") + 1);
  }
  std::shared_ptr<arrow::Buffer> whole;
  std::shared_ptr<arrow::Buffer> rest;
  check(arrow::csv::MakeChunker(file.syntax)
            ->Process(std::make_shared<arrow::Buffer>(std::string_view{bytes}), &whole, &rest));
  return whole->size();
}

/// At least one record, and about `size` bytes.
std::string read_records(TextFile const& file, std::int64_t offset, std::int64_t size) {
  for (;; size = std::min(2 * size, most_record_bytes)) {
    auto bytes = file.read(offset, size);
    bool const is_last = offset + std::ssize(bytes) == file.text_end;
    // With a line end of its own, the last record is whole unless a quote is open.
    auto const whole = whole_records(file, is_last ? bytes + '\n' : bytes);
    if (whole > 0) {
      bytes.resize(std::min(whole, std::ssize(bytes)));
      return bytes;
    }
    if (is_last || size == most_record_bytes) {
      throw DataError{text(file.place_of_byte(offset + (bytes[0] == '\n' ? 1 : 0)),
                           is_last
                               ? ": a quote is never closed; the file may be truncated"
                               : ": the record is over 1 GiB long, or a quote is never closed")};
    }
  }
}

/// For each row, its first cell that is not empty.
std::vector<std::string> first_cells(TextFile const& file, Block const& block) {
  auto const parser = file.parse(file.read(block.offset, block.size), block.offset);
  std::vector<std::string> cells(parser->num_rows());
  for (int column = 0; column < parser->num_cols(); ++column) {
    auto row = cells.begin();
    for_cells(*parser, column, parser->num_rows(), [&](std::string_view cell) {
      if (row->empty()) *row = trim(cell);
      ++row;
    });
  }
  return cells;
}

bool names_a_total(std::string cell) {
  cell = lower_case(cell);
  if (cell.ends_with(':')) cell.pop_back();
  return cell == "total" || cell == "totals" || cell == "grand total";
}

class Surveyor {
 public:
  Surveyor(CsvOptions const& options, std::int64_t all_bytes, Run& run)
      : options_{&options},
        spelling_{options},
        run_{&run},
        block_bytes_{std::min<std::int64_t>(run.budget().fragment, 2 << 20)},
        all_bytes_{all_bytes} {}

  void add(TextFile& file) {
    for (auto offset = file.table_begin; offset < file.text_end;) {
      auto bytes = read_records(file, offset, block_bytes_);
      file.blocks.push_back({.offset = offset, .size = std::ssize(bytes)});
      offset += std::ssize(bytes);
      pending_.push_back({&file, file.blocks.size() - 1, std::move(bytes), {}});
      if (std::ssize(pending_) == 4 * run_->pool().size()) flush();
    }
  }

  Profiles finish(std::span<TextFile> files) {
    flush();
    for (auto& file : files) trim_end(file);
    // In the order of the files, so that messages show the first example.
    Profiles profiles;
    for (auto& file : files) {
      auto& own = surveyed_[&file];
      // The end of the table has moved, and what is below it says nothing of its types.
      if (options_->skip_footer.value_or(0) > 0) own = profile_again(file);
      for (std::size_t i = 0; i < own.profiles.size(); ++i) {
        profiles[file.names[i]].merge(own.profiles[i]);
      }
      for (auto const& block : file.blocks) file.rows += block.rows;
    }
    return profiles;
  }

 private:
  struct Findings {
    std::vector<Profile> profiles;
    std::int64_t totals = 0;  ///< Rows that start with such a word.

    void merge(Findings const& later) {
      profiles.resize(later.profiles.size());
      for (std::size_t i = 0; i < profiles.size(); ++i) profiles[i].merge(later.profiles[i]);
      totals += later.totals;
    }
  };

  struct Pending {
    TextFile* file;
    std::size_t block;
    std::string bytes;
    Findings findings;
  };

  [[nodiscard]] Findings profile(TextFile const& file, std::size_t block,
                                 arrow::csv::BlockParser const& parser) const {
    Findings findings{.profiles = std::vector<Profile>(file.names.size())};
    for (int column = 0; column < std::ssize(file.names); ++column) {
      Example where{.file = &file, .block = block, .row = 0, .cell = {}};
      for_cells(parser, column, file.blocks[block].rows, [&](std::string_view cell) {
        findings.profiles[column].add(cell, spelling_, where);
        ++where.row;
        if (column == 0 && cell.size() > 4 && cell.size() < 16 && cell[0] > '9') {
          findings.totals += static_cast<int>(names_a_total(std::string{trim(cell)}));
        }
      });
    }
    return findings;
  }

  void flush() {
    run_->pool().parallel_for(std::ssize(pending_), [&](std::int64_t i) {
      auto& [file, number, bytes, findings] = pending_[i];
      auto& block = file->blocks[number];
      require_utf8(*file, bytes, block.offset);
      auto const parser = file->parse(bytes, block.offset);
      block.rows = parser->num_rows();
      findings = profile(*file, number, *parser);
    });
    for (auto const& each : pending_) {
      surveyed_[each.file].merge(each.findings);
      bytes_done_ += std::ssize(each.bytes);
    }
    pending_.clear();
    run_->progress("Reading CSV", bytes_done_, all_bytes_);
  }

  [[nodiscard]] Findings profile_again(TextFile const& file) const {
    std::vector<Findings> blocks(file.blocks.size());
    run_->pool().parallel_for(std::ssize(blocks), [&](std::int64_t i) {
      auto const& block = file.blocks[i];
      blocks[i] = profile(file, i, *file.parse(file.read(block.offset, block.size), block.offset));
    });
    Findings all;
    for (auto const& block : blocks) all.merge(block);
    return all;
  }

  /// Spreadsheets leave rows of bare delimiters below a table, and people put totals there.
  void trim_end(TextFile& file) {
    auto skipped = options_->skip_footer.value_or(0);
    for (; !file.blocks.empty() && file.names.size() + skipped > 1; file.blocks.pop_back()) {
      auto& block = file.blocks.back();
      auto const cells = first_cells(file, block);
      for (; block.rows > 0; --block.rows) {
        auto const& cell = cells[block.rows - 1];
        if (cell.empty() || skipped-- > 0) continue;
        if (options_->skip_footer || !names_a_total(cell) || surveyed_[&file].totals != 1) return;
        throw DataError{text(file.place_of_row(block, block.rows - 1), ": the last row looks like ",
                             "totals; leave it out with skip_footer=1 or --skip-footer 1, or keep ",
                             "it with 0")};
      }
    }
  }

  CsvOptions const* options_;
  Spelling spelling_;
  Run* run_;
  std::int64_t block_bytes_;
  std::int64_t all_bytes_;
  std::int64_t bytes_done_ = 0;
  std::vector<Pending> pending_;
  std::map<TextFile const*, Findings> surveyed_;
};

}  // namespace

Profiles survey(std::span<TextFile> files, CsvOptions const& options, Run& run) {
  std::int64_t bytes = 0;
  for (auto const& file : files) bytes += file.text_end - file.table_begin;
  Surveyor surveyor{options, bytes, run};
  for (auto& file : files) surveyor.add(file);
  return surveyor.finish(files);
}

}  // namespace headrace::csv
