#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/file.hpp"

namespace headrace::pq {

/// A top-level column of one file.
struct FileColumn {
  std::shared_ptr<arrow::Field> field;  ///< As Arrow reads it.
  std::vector<int> leaves;              ///< Parquet's columns under it.
  bool duplicated = false;
};

struct Footer {
  FileStamp stamp;
  std::shared_ptr<parquet::FileMetaData> metadata;
  std::int64_t rows = 0;
  std::vector<FileColumn> columns;
  std::unordered_map<std::string, int> column_numbers;

  static Footer read(std::string const& path);

  /// Null if the file has no such column.
  [[nodiscard]] FileColumn const* find(std::string const& name) const;
};

parquet::ReaderProperties reader_properties();
parquet::ArrowReaderProperties arrow_reader_properties();

/// A column chunk, for error messages.
struct Place {
  Footer const* footer = nullptr;
  int row_group = 0;
  std::string const* column = nullptr;

  [[noreturn]] void fail(std::string const& cause) const;
  /// Pages count from 0, and a dictionary is one.
  [[noreturn]] void fail(int page, std::string const& cause) const;
};

}  // namespace headrace::pq
