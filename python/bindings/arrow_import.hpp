#pragma once

#include <arrow/buffer.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/expression.h>

#include <map>
#include <string>
#include <utility>

#include "bindings.hpp"
#include "headrace/dataset.hpp"
#include "headrace/error.hpp"

namespace headrace::python {

template <class T>
T imported(arrow::Result<T> result) {
  if (!result.ok()) throw DataError{result.status().message()};
  return *std::move(result);
}

template <class Exported>
Exported* contents(nb::handle capsule, char const* name) {
  return static_cast<Exported*>(nb::cast<nb::capsule>(capsule).data(name));
}

inline std::shared_ptr<arrow::DataType> import_type(nb::handle type) {
  auto const capsule = type.attr("__arrow_c_schema__")();
  return imported(arrow::ImportType(contents<ArrowSchema>(capsule, "arrow_schema")));
}

/// Null for None.
inline std::shared_ptr<arrow::Array> import_array(nb::handle array) {
  if (array.is_none()) return nullptr;
  auto const capsules = array.attr("__arrow_c_array__")();
  return imported(arrow::ImportArray(contents<ArrowArray>(capsules[1], "arrow_array"),
                                     contents<ArrowSchema>(capsules[0], "arrow_schema")));
}

inline Categories import_categories(nb::dict const& arrays) {
  Categories categories;
  for (auto const [name, array] : arrays) categories[nb::str{name}.c_str()] = import_array(array);
  return categories;
}

/// From what pyarrow pickles.
inline arrow::compute::Expression import_expression(nb::bytes const& saved) {
  return imported(
      arrow::compute::Deserialize(arrow::Buffer::FromString({saved.c_str(), saved.size()})));
}

}  // namespace headrace::python
