#include "sources/json/source.hpp"

#include <arrow/array.h>

#include <algorithm>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "pipeline/host_plan.hpp"
#include "sources/json/survey.hpp"
#include "table/conform.hpp"

namespace headrace::json {
namespace {

constexpr char const* route = "JSON parsed on the host";

/// Blocks of one file that follow each other, or some rows of one.
struct Share {
  JsonFile const* file = nullptr;
  std::span<Block const> blocks;
  RowRange rows;
  std::int64_t first_row = 0;  ///< Of the dataset.
};

class JsonSource final : public FileSource {
 public:
  JsonSource(Survey survey, UnreadFiles const& unread)
      : files_{std::move(survey.files)}, skipped_{std::move(survey.skipped)} {
    if (std::ranges::all_of(files_, [](auto const& file) { return file.text_end == 0; })) {
      throw DataError{text(files_.front().stamp.name, ": the file is empty")};
    }
    auto const& shape = survey.columns;
    std::int64_t rows = 0;
    for (auto const& file : files_) rows += file.rows;
    for (int i = 0; i < shape.keys.size(); ++i) {
      auto const& name = shape.keys[i];
      FileColumn column;
      column.field = shape.members[i].field(name, unread.options.nested_as_text);
      if (name.find('\0') != std::string::npos) {
        column.problem = text(files_.front().stamp.name, R"(: a key with \u0000 in it cannot be )",
                              "a column's name; choose the other columns");
      }
      // Or else numbers with one "n/a" among them would be taken as categories.
      if (is_json_text(*column.field)) {
        column.matrix_problem =
            text(files_.front().stamp.name, ", column ", in_quotes(name), ": it is JSON text, as ",
                 R"(numbers among words such as "n/a" are; write null for those, or leave it out)");
      }
      columns_->add(column, files_.front().stamp.name);
      column_bytes_[name] = shape.members[i].decoded_bytes(*column.field, rows);
    }
    for (auto& file : files_) file.columns = columns_;
    set_files(files_, unread.partitions);
  }

  [[nodiscard]] Skipped skipped() const override { return skipped_; }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    auto file = files_.begin();
    for (; row >= file->rows; ++file) row -= file->rows;
    auto const record = row + 1;
    auto block = file->blocks.begin();
    for (; row >= block->rows; ++block) row -= block->rows;
    return text(file->place_of_byte(offset_of_row(*file, *block, row)), ", record ", record,
                ", column ", in_quotes(column));
  }

  /// Blocks would do, but their size follows the memory limit.
  [[nodiscard]] std::vector<std::int64_t> parts() const override {
    constexpr std::int64_t part_bytes = 16 << 20;
    std::vector<std::int64_t> parts;
    for (auto const& file : files_) {
      auto const rows = file.rows / (file.text_end / part_bytes + 1) + 1;
      parts.insert(parts.end(), file.rows / rows, rows);
      parts.push_back(file.rows % rows);
    }
    return parts;
  }

  [[nodiscard]] bool is_light() const override {
    return std::ranges::none_of(files_, [](auto const& file) { return file.unpacked != nullptr; });
  }

  [[nodiscard]] std::int64_t varying_bytes(std::string const& column) const override {
    auto const found = column_bytes_.find(column);
    return found == column_bytes_.end() ? 0 : found->second / std::max<std::int64_t>(num_rows(), 1);
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Budget const& budget,
                                   Run& run) const override {
    std::vector<Share> shares;
    std::vector<Fragment> fragments;
    auto const most_bytes = std::min<std::int64_t>(budget.fragment / 2, 4 << 20);
    std::int64_t width = 1;
    for (auto const& field : schema->fields()) width += varying_bytes(field->name());
    std::int64_t row = 0;
    for (auto const& file : files_) {
      if (file.is_remote()) run.expect_latency();
      for (auto first = file.blocks.begin(), end = first; first != file.blocks.end(); first = end) {
        Fragment fragment;
        for (; end != file.blocks.end(); ++end) {
          auto const bytes = std::max(end->end - first->begin, (fragment.rows + end->rows) * width);
          if (end != first && bytes > most_bytes) break;
          fragment.rows += end->rows;
          fragment.stored_bytes = end->end - first->begin;
        }
        // Sparse records take far more decoded than in their file.
        auto const step =
            end - first == 1 ? std::max<std::int64_t>(2 * most_bytes / width, 1) : fragment.rows;
        for (std::int64_t done = 0; done < fragment.rows; done += step) {
          auto const rows = std::min(step, fragment.rows - done);
          auto const stored = fragment.stored_bytes * rows / fragment.rows;
          auto const bytes = std::max(stored, rows * width);
          fragments.push_back({rows, stored, bytes, bytes});
          shares.push_back({&file, {first, end}, {done, done + rows}, row});
          row += rows;
        }
      }
    }
    auto read = [this, schema, record = record_field(*schema), shares = std::move(shares)](
                    std::size_t fragment, Run&) {
      return read_share(shares[fragment], *record, *schema);
    };
    return plan_host_fragments(schema, std::move(fragments), route, std::move(read), false);
  }

 private:
  /// A struct of those columns that the records have.
  [[nodiscard]] std::shared_ptr<arrow::Field> record_field(arrow::Schema const& schema) const {
    arrow::FieldVector fields;
    for (auto const& wanted : schema.fields()) {
      if (auto const* const own = columns_->find(wanted->name())) fields.push_back(own->field);
    }
    return arrow::field("", arrow::struct_(fields));
  }

  [[nodiscard]] std::vector<ColumnRows> read_share(Share const& share, arrow::Field const& record,
                                                   arrow::Schema const& schema) const {
    Builder builder{record};
    if (record.type()->num_fields() > 0) {
      Parser parser;
      decode_blocks(parser, *share.file, share.blocks, share.rows, builder);
    }
    auto const decoded = builder.finish();
    auto next = decoded->child_data.begin();
    std::vector<ColumnRows> columns;
    for (auto const& field : schema.fields()) {
      auto const array = columns_->find(field->name()) != nullptr
                             ? arrow::MakeArray(*next++)
                             : share.file->partition_column(field->name(), share.rows.size());
      try {
        columns.push_back(array->type()->Equals(field->type())
                              ? ColumnRows::of(array->data(), *field->type())
                              : conform_rows({array}, field->type()));
      } catch (RowError const& error) {
        throw DataError{
            text(locate(field->name(), share.first_row + error.row), ": ", error.what())};
      } catch (DataError const& error) {
        throw DataError{text(share.file->stamp.name, ", column ", in_quotes(field->name()), ": ",
                             error.what())};
      }
    }
    return columns;
  }

  std::vector<JsonFile> files_;
  Skipped skipped_;
  std::shared_ptr<FileColumns> columns_ = std::make_shared<FileColumns>();
  std::unordered_map<std::string, std::int64_t> column_bytes_;
};

}  // namespace

bool has_extension(std::string const& name) {
  auto const extension = extension_of(name);
  return extension == ".json" || extension == ".jsonl" || extension == ".ndjson";
}

bool UnreadFiles::are_large(Run& run) const {
  std::int64_t bytes = 0;
  for (auto const& stamp : stamps) bytes += stamp.size;
  return bytes > 32 * block_bytes(run);
}

std::shared_ptr<FileSource const> UnreadFiles::open(Run& run) const {
  return std::make_shared<JsonSource>(survey(stamps, options.skip_bad_records, nullptr, run),
                                      *this);
}

std::pair<std::shared_ptr<FileSource const>, std::optional<Table>> UnreadFiles::open_and_load(
    std::optional<ColumnNames> const& columns, Run& run) const {
  EarlyTable early{columns, options.nested_as_text};
  auto const source =
      std::make_shared<JsonSource>(survey(stamps, options.skip_bad_records, &early, run), *this);
  auto const schema = select_fields(*source, columns.value_or(source->column_names()), Form::table);
  auto const records = std::move(early).finish(run.allocator());
  // Columns from folders' names are not among them.
  if (!records || std::ssize(records->child_data) != schema->num_fields()) return {source, {}};
  run.report().add_route({.name = route, .reason = {}, .columns = schema->field_names()});
  for (auto const& stamp : stamps) run.report().bytes_read += stamp.size;
  return {source, make_table(schema, source->num_rows(), records->child_data, run.for_results())};
}

}  // namespace headrace::json
