#include "sources/csv/header.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "sources/csv/cell.hpp"

namespace headrace::csv {
namespace {

struct Record {
  std::vector<std::string> cells;
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::int64_t filled() const {
    return std::ranges::count_if(cells, [](auto const& cell) { return !trim(cell).empty(); });
  }
};

/// The first records that are not blank, whatever their numbers of fields.
std::vector<Record> first_records(std::string_view bytes, std::size_t at, char delimiter,
                                  bool is_all) {
  constexpr std::size_t wanted = 20;
  auto syntax = arrow::csv::ParseOptions::Defaults();
  syntax.delimiter = delimiter;
  syntax.newlines_in_values = true;
  std::vector<Record> records;
  for (std::uint32_t taken = 0; records.size() < wanted && at < bytes.size(); at += taken) {
    at = std::min(bytes.find_first_not_of("\r\n", at), bytes.size());
    arrow::csv::BlockParser parser{syntax, -1, -1, 1};
    auto const status = is_all ? parser.ParseFinal(bytes.substr(at), &taken)
                               : parser.Parse(bytes.substr(at), &taken);
    if (!status.ok() || parser.num_rows() == 0) break;
    Record record{.cells = {}, .begin = at, .end = at + taken};
    for (int column = 0; column < parser.num_cols(); ++column) {
      for_cells(parser, column, 1, [&](std::string_view cell) { record.cells.emplace_back(cell); });
    }
    if (record.cells.size() > 1 || record.filled() > 0) records.push_back(std::move(record));
  }
  return records;
}

class HeaderReader {
 public:
  HeaderReader(TextFile& file, CsvOptions const& options) : file_{&file}, options_{&options} {}

  void read() {
    for (std::int64_t size = 1 << 16;; size *= 8) {
      bytes_ = file_->read(0, std::min(size, most_record_bytes));
      is_all_ = std::ssize(bytes_) == file_->text_end;
      auto const delimiter = skip_to_table();
      file_->syntax.delimiter = delimiter ? *delimiter : choose_delimiter();
      records_ = first_records(bytes_, at_, file_->syntax.delimiter, is_all_);
      if (is_all_ || records_.size() > 1 || size >= most_record_bytes) break;
    }
    file_->table_begin = file_->text_end;
    if (!records_.empty()) {
      name_columns();
    } else if (!is_all_) {
      fail("the line is over 1 GiB long, or has a quote that is never closed");
    }
  }

 private:
  [[noreturn]] void fail(std::string const& cause) const {
    auto const at = static_cast<std::int64_t>(records_.empty() ? at_ : records_.front().begin);
    throw DataError{text(file_->place_of_byte(at), ": ", cause)};
  }

  void skip_line() {
    at_ = std::min(bytes_.find_first_of("\r\n", at_), bytes_.size());
    at_ = std::min(at_ + (bytes_.substr(at_, 2) == "\r\n" ? 2 : 1), bytes_.size());
  }

  /// Returns the delimiter, if the caller or the file names it.
  std::optional<char> skip_to_table() {
    at_ = bytes_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (auto lines = options_->skip_rows.value_or(0); lines > 0 && at_ < bytes_.size(); --lines) {
      skip_line();
    }
    auto delimiter = options_->delimiter;
    // Excel's way to name it.
    if (auto const line = bytes_.substr(at_, 6);
        line.size() == 6 && line.starts_with("sep=") && (line[5] == '\r' || line[5] == '\n')) {
      delimiter = delimiter.value_or(line[4]);
      skip_line();
    }
    return delimiter;
  }

  /// The one with which most records have the same number of fields, and then the header too.
  [[nodiscard]] char choose_delimiter() const {
    // The first wins a tie.
    std::string_view const candidates =
        extension_of(file_->stamp.name) == ".csv" ? ",;\t|" : "\t,;|";
    char best = candidates.front();
    std::tuple<bool, std::int64_t, std::size_t> best_score;
    for (char const candidate : candidates) {
      auto const records = first_records(bytes_, at_, candidate, is_all_);
      if (records.empty()) continue;
      auto const width = records.front().cells.size();
      std::int64_t const alike = std::ranges::count_if(
          records, [&](Record const& record) { return record.cells.size() == width; });
      std::tuple const score{width > 1, width > 1 ? alike : 0, width};
      if (score > best_score) std::tie(best, best_score) = std::pair{candidate, score};
    }
    return best;
  }

  void name_columns() {
    auto const& first = records_.front();
    bool const named = options_->header.value_or(true);
    if (!options_->header) refuse_doubtful_header();
    for (auto const& cell : first.cells) {
      file_->names.emplace_back(named ? trim(cell) : std::to_string(file_->names.size()));
    }
    file_->padded = first.cells.size() > 1 &&
                    std::all_of(first.cells.begin() + 1, first.cells.end(),
                                [](auto const& cell) { return cell.starts_with(' '); });
    file_->table_begin = static_cast<std::int64_t>(named ? first.end : first.begin);
    require_utf8(*file_, std::string_view{bytes_}.substr(0, first.end), 0);
  }

  void refuse_doubtful_header() const {
    auto const& first = records_.front();
    auto const width = std::ssize(first.cells);
    // One unnamed column is an index, and others at the end are left by trailing delimiters.
    auto const fuller = std::ranges::find_if(records_, [&](Record const& record) {
      return record.filled() > first.filled() + 1 &&
             (std::ssize(record.cells) != width || 2 * first.filled() <= record.filled());
    });
    if (fuller != records_.end() && !options_->skip_rows &&
        (fuller == records_.begin() + 1 || std::ssize(records_[1].cells) != width ||
         records_[1].filled() <= first.filled() + 1)) {
      require_utf8(*file_, std::string_view{bytes_}.substr(0, first.end), 0);
      fail(text("it names ", first.filled(), " column(s) where the table has ", fuller->filled(),
                "; pass over a title with skip_rows= or --skip-rows, or confirm the header with ",
                "header=True or --header"));
    }
    std::int64_t numbers = 0;
    std::int64_t in_sequence = 0;
    for (std::int64_t i = 0; i < width; ++i) {
      numbers += static_cast<int>(parse_number(trim(first.cells[i]), '.').has_value());
      in_sequence += static_cast<int>(trim(first.cells[i]) ==
                                      std::to_string(i - (first.cells.front().empty() ? 1 : 0)));
    }
    if (numbers > in_sequence && 2 * numbers > width) {
      fail(text("it has numbers where names are expected; say whether it is a header with ",
                "header=, --header or --no-header"));
    }
  }

  TextFile* file_;
  CsvOptions const* options_;
  std::string bytes_;
  bool is_all_ = false;
  std::size_t at_ = 0;
  std::vector<Record> records_;
};

}  // namespace

void read_header(TextFile& file, CsvOptions const& options) { HeaderReader{file, options}.read(); }

}  // namespace headrace::csv
