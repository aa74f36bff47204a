#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "pipeline/source.hpp"

namespace headrace {

/// The rows of a source whose bits are set, in their order. Fragments without any are not read.
std::shared_ptr<Source const> select_rows(std::shared_ptr<Source const> source,
                                          std::shared_ptr<arrow::Buffer> bitmap);

}  // namespace headrace
