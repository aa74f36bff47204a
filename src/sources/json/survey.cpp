// A file is cut into ranges. For each, a thread guesses where its first record starts and surveys
// from there. A guess counts only if the records before it, which are certain, end exactly there.

#include "sources/json/survey.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "core/in_order.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace::json {
namespace {

struct Range {
  JsonFile* file = nullptr;
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

struct Attempt {
  std::optional<SurveyedBlock> found;
  Draft draft;
};

std::vector<JsonFile> open_files(std::vector<FileStamp> const& stamps, Run& run) {
  if (std::ranges::any_of(stamps, [](auto const& file) { return file.store != nullptr; })) {
    run.expect_latency();
  }
  auto plain = open_plain_files(stamps, run);
  std::vector<JsonFile> files(plain.size());
  auto const outline = [&](std::int64_t i) {
    try {
      files[i] = {plain[i], Outline::of(plain[i]), {}};
    } catch (Fault const& fault) {
      throw DataError{fault.describe(plain[i])};
    }
    return nullptr;
  };
  InOrder{}.run(
      run.pool(), std::ssize(files), [&] { return outline; },
      [&] { run.progress("Opening files", 0, std::ssize(files)); });
  return files;
}

/// One thread's share of the work.
class Scout {
 public:
  Scout(bool skip_bad, EarlyTable* table) : skip_bad_{skip_bad}, table_{table} {}

  /// Finds nothing if no record seems to start in the range, or if something is wrong there.
  Attempt attempt(Range const& range, Shape const* dead_ends) try {
    auto const& file = *range.file;
    auto const size = range.end - range.begin;
    if (table_ != nullptr) table_->help();
    parser_.window.open(file, range.begin, range.end + std::min<std::int64_t>(size, 8 << 10));
    auto const begin = range.begin == file.outline.first_record
                           ? range.begin
                           : guess_record(parser_.window, file.outline, range.begin, range.end);
    if (!begin) return {};
    // The next range that has a guess will start there.
    auto const farthest = range.end + std::max<std::int64_t>(64 * size, 64 << 20);
    std::optional<std::int64_t> stop;
    for (auto next = range.end; !stop && next < farthest; next += size) {
      stop = next >= file.text_end ? file.text_end
                                   : guess_record(parser_.window, file.outline, next, next + size);
    }
    if (*begin >= stop.value_or(range.end)) return {};
    Stretch const stretch{*begin, stop.value_or(range.end), stop.has_value(), dead_ends};
    auto found = survey_block(parser_, file, stretch, skip_bad_);
    auto draft = found.block.is_plain ? decode(file, found.block.rows) : nullptr;
    return {.found = std::move(found), .draft = std::move(draft)};
  } catch (Fault const&) {
    return {};
  }

 private:
  Draft decode(JsonFile const& file, std::int64_t rows) try {
    auto const type = table_ != nullptr ? table_->type() : nullptr;
    if (!type) return nullptr;
    if (!builder_ || builder_->type() != type) builder_.emplace(*arrow::field("", type));
    decode_indexed(parser_, file, {0, rows}, *builder_);
    return builder_->finish();
  } catch (Fault const&) {
    builder_.reset();
    return nullptr;
  }

  bool skip_bad_;
  EarlyTable* table_;
  Parser parser_;
  std::optional<Builder> builder_;
};

class Surveyor {
 public:
  Surveyor(Survey& survey, bool skip_bad, EarlyTable* table, Run& run)
      : survey_{&survey}, skip_bad_{skip_bad}, table_{table}, block_bytes_{block_bytes(run)} {
    for (auto& file : survey.files) {
      // A request to an object store should be worth its wait.
      auto const step = file.is_remote() ? 16 * block_bytes_ : block_bytes_;
      for (auto at = file.outline.first_record; at < file.text_end; at += step) {
        ranges_.push_back({.file = &file, .begin = at, .end = std::min(at + step, file.text_end)});
      }
      all_bytes_ += file.text_end;
    }
  }

  void run(Run& run) {
    auto const make_worker = [this] {
      return [this, scout = std::make_shared<Scout>(skip_bad_, table_)](std::int64_t i) {
        return
            [this, i,
             attempt = std::make_shared<Attempt>(scout->attempt(ranges_[i], dead_ends().get()))] {
              take_turn(ranges_[i], *attempt);
            };
      };
    };
    order_.run(run.pool(), std::ssize(ranges_), make_worker,
               [&] { run.progress("Reading JSON", done_bytes_, all_bytes_); });
  }

 private:
  static std::int64_t certain_end(JsonFile const& file) {
    return file.blocks.empty() ? file.outline.first_record : file.blocks.back().end;
  }

  std::shared_ptr<Shape const> dead_ends() {
    std::scoped_lock const lock{mutex_};
    return dead_ends_;
  }

  /// It takes a walk over all columns, which a small file is not worth.
  void find_dead_ends() {
    auto found = std::make_shared<Shape const>(survey_->columns.dead_ends());
    std::scoped_lock const lock{mutex_};
    dead_ends_ = std::move(found);
  }

  void take_turn(Range const& range, Attempt& attempt) {
    auto& file = *range.file;
    if (attempt.found) {
      catch_up(file, attempt.found->block.begin);
      if (certain_end(file) == attempt.found->block.begin) {
        accept(file, *std::move(attempt.found), attempt.draft);
      }
    }
    catch_up(file, range.begin);
    if (range.end == file.text_end) catch_up(file, file.text_end);
  }

  /// Where guesses were missing or wrong, and at each fault.
  void catch_up(JsonFile& file, std::int64_t stop) try {
    for (auto at = certain_end(file); at < stop; at = certain_end(file)) {
      order_.check();
      Stretch const stretch{
          .begin = at, .stop = std::min(stop, at + block_bytes_), .dead_ends = dead_ends().get()};
      parser_.window.open(file, stretch.begin, stretch.stop);
      accept(file, survey_block(parser_, file, stretch, skip_bad_), nullptr);
    }
  } catch (Fault const& fault) {
    throw DataError{fault.describe(file)};
  }

  void accept(JsonFile& file, SurveyedBlock found, Draft const& draft) {
    bool const changed = survey_->columns.merge(found.columns, most_columns);
    if ((survey_->columns.kinds & kind::unwieldy) != 0) {
      throw DataError{text(file.stamp.name, ": the records have over ", most_columns,
                           " different keys; a key should be a column's name, not a row's")};
    }
    if (changed && found.block.end - found.block.begin > block_bytes_ / 2) find_dead_ends();
    auto& skipped = survey_->skipped;
    if (skipped.records == 0 && found.first_skipped) {
      skipped.first = found.first_skipped->describe(file);
    }
    skipped.records += std::ssize(found.block.skipped);
    file.rows += found.block.rows;
    done_bytes_ += found.block.end - found.block.begin;
    file.blocks.push_back(std::move(found.block));
    if (table_ == nullptr) return;
    if (changed) table_->retype(survey_->columns, all_bytes_);
    table_->append(file, draft);
  }

  Survey* survey_;
  bool skip_bad_;
  EarlyTable* table_;
  std::int64_t block_bytes_;
  std::vector<Range> ranges_;
  std::int64_t all_bytes_ = 0;
  std::atomic<std::int64_t> done_bytes_ = 0;
  std::mutex mutex_;
  std::shared_ptr<Shape const> dead_ends_;
  InOrder order_;
  Parser parser_;
};

}  // namespace

std::int64_t block_bytes(Run& run) {
  return std::min<std::int64_t>(run.budget().fragment, 512 << 10);
}

Survey survey(std::vector<FileStamp> const& stamps, bool skip_bad, EarlyTable* table, Run& run) {
  Survey survey;
  survey.files = open_files(stamps, run);
  Run::Timer const timer{run, table != nullptr ? "survey and decode JSON" : "survey JSON"};
  Surveyor{survey, skip_bad, table, run}.run(run);
  return survey;
}

}  // namespace headrace::json
