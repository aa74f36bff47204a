#pragma once

#include <arrow/type_fwd.h>
#include <parquet/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>

#include "sources/file_source.hpp"

namespace headrace::pq {

struct Footer : DataFile {
  std::shared_ptr<parquet::FileMetaData> metadata;

  /// Shares the columns of `model`, which may be null, if they are the same.
  static Footer read(Location const& location, Footer const* model);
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
