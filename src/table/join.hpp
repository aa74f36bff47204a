#pragma once

#include <arrow/type_fwd.h>

#include "table/types.hpp"
#include "table/workspace.hpp"

namespace headrace {

/// The arrays of Pieces end to end, as one that is ready, on the device unless it `stays_on_host`.
/// Dictionaries become one there, with their values in the order of first appearance.
std::shared_ptr<arrow::ArrayData> join(TypePointer const& type, arrow::ArrayDataVector const& parts,
                                       Workspace const& work);

}  // namespace headrace
