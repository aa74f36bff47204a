#pragma once

#include <arrow/compute/expression.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "headrace/dataset.hpp"

namespace headrace {

/// What is left unset is found from the file, or is an error where the file is ambiguous.
struct CsvOptions {
  std::optional<char> delimiter;
  /// Whether the first line has the columns' names. Without them they are 0, 1, 2…
  std::optional<bool> header;
  /// Lines above the table, and rows below it.
  std::optional<std::int64_t> skip_rows;
  std::optional<std::int64_t> skip_footer;
  /// '.' or ','. The other may then stand between thousands.
  std::optional<char> decimal;
  /// For dates that are not ISO 8601, as for strptime.
  std::optional<std::string> date_format;
  /// In place of NA, NULL and the like. An empty field is always null.
  std::optional<std::vector<std::string>> null_values;
  std::map<std::string, std::shared_ptr<arrow::DataType>> types;

  friend bool operator==(CsvOptions const&, CsvOptions const&) = default;
};

struct JsonOptions {
  /// Leaves malformed records out, which `Dataset::skipped` counts.
  bool skip_bad_records = false;
  /// Columns of arrays or objects are their JSON text. Other formats take no notice of this.
  bool nested_as_text = false;
};

enum class Format : std::uint8_t { by_extension, parquet, csv, json };

struct ScanSpec {
  Format format = Format::by_extension;
  CsvOptions csv;
  /// As `Dataset::filter`, but files in partitions that it rules out are not opened.
  std::optional<arrow::compute::Expression> filter;
  JsonOptions json;
};

/// Opens files, folders and glob patterns, local or under s3:// or gs://, in the order given.
/// What a folder or a pattern holds is taken in sorted path order.
Dataset scan(std::vector<std::string> const& paths, Options const& options = {},
             ScanSpec const& spec = {});

/// `scan`, but large JSON files are not read until they are used. If that is for a table on the
/// CPU, one pass finds their types and loads them. Copies are cheap and may be used concurrently.
class LazyScan {
 public:
  explicit LazyScan(std::vector<std::string> const& paths, Options const& options = {},
                    ScanSpec const& spec = {});

  [[nodiscard]] bool is_read() const;
  [[nodiscard]] Dataset dataset(Options const& options = {}) const;
  /// Of all columns by default.
  [[nodiscard]] Table to_table(std::optional<ColumnNames> const& columns,
                               Options const& options) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Values at a fixed distance from each other, such as a column of a NumPy array or of a tensor.
struct StridedValues {
  std::shared_ptr<void const> first;
  std::int64_t stride = 0;  ///< In bytes.
  /// A number, a time, or a boolean of one byte.
  std::shared_ptr<arrow::DataType> type;
  bool bfloat16 = false;     ///< With the type float32.
  bool nan_is_null = false;  ///< For a time, the least 64-bit integer is.
};

/// A column that could not be converted. Using it is an error with this cause.
struct Unreadable {
  std::string cause;
};

struct FrameColumn {
  std::string name;
  std::variant<std::shared_ptr<arrow::ChunkedArray>, StridedValues, Unreadable> values;
};

/// Columns in memory, which is shared and read by each later call. On a GPU all must be strided.
Dataset scan_frame(std::vector<FrameColumn> columns, std::int64_t rows, Device device = {});
Dataset scan_frame(arrow::Table const& table);

/// Reads the stream to its end now. One of over `most_in_memory` bytes, or of less under a
/// host limit, is copied into the Store.
Dataset scan_stream(arrow::RecordBatchReader& stream, Options const& options = {},
                    std::int64_t most_in_memory = std::int64_t{1} << 29);

}  // namespace headrace
