#pragma once

// What all formats share: a dataset's columns are those of its files, matched by name.

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/file.hpp"
#include "pipeline/source.hpp"

namespace headrace {

/// A top-level column of one file.
struct FileColumn {
  std::shared_ptr<arrow::Field> field;
  std::vector<int> leaves;  ///< The format's own columns under it.
  std::string problem;      ///< If set, the error of using it.
  std::string matrix_problem;
};

/// Files that are alike share one.
class FileColumns {
 public:
  /// A second column of one name makes both unusable.
  void add(FileColumn column, std::string const& file);
  /// Null if there is no such column.
  [[nodiscard]] FileColumn const* find(std::string const& name) const;
  [[nodiscard]] std::vector<FileColumn> const& all() const { return columns_; }

 private:
  std::vector<FileColumn> columns_;
  std::unordered_map<std::string, int> numbers_;
};

struct DataFile {
  FileStamp stamp;
  std::int64_t rows = 0;
  std::shared_ptr<FileColumns const> columns;
  std::shared_ptr<arrow::RecordBatch> partitions;  ///< Of all files.
  std::int64_t number = 0;                         ///< Its row of those.

  /// What its folders say of a column that it lacks; null if they say nothing.
  [[nodiscard]] std::shared_ptr<arrow::Scalar> partition_value(std::string const& name) const;
  [[nodiscard]] std::shared_ptr<arrow::Array> partition_column(std::string const& name,
                                                               std::int64_t length) const;
};

class FileSource : public Source {
 public:
  [[nodiscard]] std::int64_t num_rows() const final { return rows_; }
  [[nodiscard]] ColumnNames const& column_names() const final { return names_; }
  [[nodiscard]] std::vector<std::string> files() const final;
  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name, Form form) const final;
  /// Whether some file has the column itself, and not only from its folders.
  [[nodiscard]] bool stores(std::string const& name) const;

 protected:
  /// Once, from the constructor. The files must stay where they are.
  template <class Files>
  void set_files(Files& files, std::shared_ptr<arrow::RecordBatch> const& partitions) {
    for (DataFile& file : files) {
      file.partitions = partitions;
      file.number = std::ssize(files_);
      files_.push_back(&file);
    }
    merge_names();
  }

 private:
  void merge_names();
  [[nodiscard]] std::shared_ptr<arrow::Field> field_in(DataFile const& file,
                                                       std::string const& name, Form form) const;
  [[noreturn]] void throw_clash(std::string const& name, DataFile const& later, Form form) const;

  std::vector<DataFile const*> files_;
  std::vector<DataFile const*> models_;  ///< The first file of each kind that counts.
  ColumnNames names_;
  std::int64_t rows_ = 0;
};

}  // namespace headrace
