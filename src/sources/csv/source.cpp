#include "sources/csv/source.hpp"

#include <arrow/array.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/host_plan.hpp"
#include "sources/csv/convert.hpp"
#include "sources/csv/header.hpp"
#include "sources/csv/survey.hpp"
#include "table/conform.hpp"

namespace headrace::csv {
namespace {

/// What pandas calls the index that it saves, which is not taken as a feature.
constexpr char const* index_name = "__index_level_0__";
constexpr std::string_view unnamed = "Unnamed: ";

void check_options(CsvOptions const& options) {
  if (options.decimal && *options.decimal != '.' && *options.decimal != ',') {
    throw UsageError{"the decimal mark is a point or a comma"};
  }
  if (options.delimiter &&
      std::string_view{"\"\r\n"}.find(*options.delimiter) != std::string::npos) {
    throw UsageError{"a quote or a line end cannot be the delimiter"};
  }
  if (options.skip_rows.value_or(0) < 0 || options.skip_footer.value_or(0) < 0) {
    throw UsageError{"the number of rows to skip cannot be negative"};
  }
}

void name_the_unnamed(std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = i == 0 ? index_name : std::string{unnamed} + std::to_string(i);
  }
}

/// The decimal mark that some columns need, unless others need the other.
std::optional<char> agreed_decimal(Profiles const& profiles) {
  std::set<char> needed;
  for (auto const& [name, profile] : profiles) {
    if (auto const decimal = profile.only_decimal()) needed.insert(*decimal);
  }
  return needed.size() == 1 ? std::optional{*needed.begin()} : std::nullopt;
}

class CsvSource final : public FileSource {
 public:
  CsvSource(PartitionedFiles const& files, CsvOptions const& options, Run& run)
      : spelling_{options} {
    for (auto& file : open_plain_files(stamp_files(files.files, run), run)) {
      files_.emplace_back(std::move(file));
    }
    run.pool().parallel_for(std::ssize(files_), [&](std::int64_t i) {
      read_header(files_[i], options);
      name_the_unnamed(files_[i].names);
    });
    if (std::ranges::all_of(files_, [](TextFile const& file) { return file.names.empty(); })) {
      throw DataError{text(files_.front().stamp.name, ": the file is empty")};
    }
    set_columns(survey(files_, options, run), options);
    set_files(files_, files.values);
    for (auto const& [name, type] : options.types) {
      if (!readings_.contains(name)) throw_unknown_column(name, column_names());
    }
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    auto file = files_.begin();
    for (; row >= file->rows; ++file) row -= file->rows;
    auto block = file->blocks.begin();
    for (; row >= block->rows; ++block) row -= block->rows;
    return text(file->place_of_row(*block, row), ", column ", in_quotes(column));
  }

  /// Blocks would do, but their size follows the memory limit.
  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    constexpr std::int64_t part_rows = 1 << 17;
    std::vector<std::int64_t> parts;
    for (auto const& file : files_) {
      parts.insert(parts.end(), file.rows / part_rows, part_rows);
      parts.push_back(file.rows % part_rows);
    }
    return parts;
  }

  [[nodiscard]] bool is_light() const override {
    return std::ranges::none_of(files_, [](auto const& file) { return file.unpacked != nullptr; });
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& /*budget*/,
                                   Run& run) const override {
    std::vector<std::pair<TextFile const*, Block>> blocks;
    std::vector<Fragment> fragments;
    auto const width = row_bytes(*schema);
    for (auto const& file : files_) {
      if (file.is_remote()) run.expect_latency();
      for (auto const& block : file.blocks) {
        if (block.rows == 0) continue;
        blocks.emplace_back(&file, block);
        auto const bytes = std::max(block.size, block.rows * width);
        fragments.push_back({block.rows, block.size, bytes, bytes});
      }
    }
    auto read = [this, schema, blocks = std::move(blocks)](std::size_t fragment, Run&) {
      return read_block(*blocks[fragment].first, blocks[fragment].second, *schema);
    };
    return plan_host_fragments(schema, std::move(fragments), "CSV parsed on the host",
                               std::move(read), false);
  }

 private:
  void set_columns(Profiles profiles, CsvOptions const& options) {
    auto const decimal = options.decimal ? options.decimal : agreed_decimal(profiles);
    std::map<std::string, FileColumn> columns;
    for (auto const& file : files_) {
      for (auto const& name : file.names) {
        if (columns.contains(name) || (name.starts_with(unnamed) && profiles[name].is_empty())) {
          continue;
        }
        auto const verdict = profiles[name].decide(name, decimal, options.decimal.has_value());
        auto const declared = options.types.find(name);
        columns[name] =
            describe(name, verdict, declared == options.types.end() ? nullptr : declared->second);
      }
    }
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (i > 0 && files_[i].names == files_[i - 1].names) {
        files_[i].columns = files_[i - 1].columns;
        continue;
      }
      auto const own = std::make_shared<FileColumns>();
      for (int position = 0; position < std::ssize(files_[i].names); ++position) {
        auto const column = columns.find(files_[i].names[position]);
        if (column == columns.end()) continue;
        column->second.leaves = {position};
        own->add(column->second, files_[i].stamp.name);
      }
      files_[i].columns = own;
    }
  }

  FileColumn describe(std::string const& name, Profile::Verdict const& verdict,
                      TypePointer const& declared) {
    auto& reading = readings_[name] = {.type = verdict.type, .decimal = verdict.decimal};
    if (!declared) {
      return {arrow::field(name, verdict.type), {}, verdict.problem, verdict.matrix_problem};
    }
    // Decimals too come from the text, which a double would round.
    bool const from_text = is_text(*plain_type(declared)) || arrow::is_decimal(declared->id());
    if (from_text) reading.type = arrow::large_utf8();
    return {arrow::field(name, declared), {}, from_text ? "" : verdict.problem, {}};
  }

  [[nodiscard]] std::vector<ColumnRows> read_block(TextFile const& file, Block const& block,
                                                   arrow::Schema const& schema) const {
    std::vector<ColumnRows> columns;
    if (schema.num_fields() == 0) return columns;
    auto const parser = file.parse(file.read(block.offset, block.size), block.offset);
    for (auto const& field : schema.fields()) {
      try {
        auto const array = read_column(file, *parser, block.rows, field->name());
        columns.push_back(conform_rows({array}, field->type()));
      } catch (DataError const& error) {
        throw DataError{
            text(file.stamp.name, ", column ", in_quotes(field->name()), ": ", error.what())};
      }
    }
    return columns;
  }

  [[nodiscard]] std::shared_ptr<arrow::Array> read_column(TextFile const& file,
                                                          arrow::csv::BlockParser const& parser,
                                                          std::int64_t rows,
                                                          std::string const& name) const {
    if (auto const* column = file.columns->find(name)) {
      return conform(
          convert(parser, column->leaves.front(), rows, readings_.at(name), spelling_, file.padded),
          widen_offsets(column->field->type()));
    }
    return file.partition_column(name, rows);
  }

  Spelling spelling_;
  std::vector<TextFile> files_;
  std::map<std::string, Reading> readings_;
};

}  // namespace

bool has_extension(std::string const& name) {
  auto const extension = extension_of(name);
  return extension == ".csv" || extension == ".tsv" || extension == ".tab";
}

std::shared_ptr<FileSource const> open_files(PartitionedFiles const& files,
                                             CsvOptions const& options, Run& run) {
  check_options(options);
  Run::Timer const timer{run, "survey CSV"};
  return std::make_shared<CsvSource>(files, options, run);
}

}  // namespace headrace::csv
