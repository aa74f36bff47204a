#pragma once

#include <arrow/csv/parser.h>
#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>

#include "sources/csv/cell.hpp"
#include "table/types.hpp"

namespace headrace::csv {

/// How a column's cells are read; a survey has found that all can be.
struct Reading {
  TypePointer type;
  char decimal = '.';
};

/// With `padded`, text is trimmed as other cells are.
std::shared_ptr<arrow::Array> convert(arrow::csv::BlockParser const& parser, int column,
                                      std::int64_t rows, Reading const& reading,
                                      Spelling const& spelling, bool padded);

}  // namespace headrace::csv
