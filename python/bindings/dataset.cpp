#include "headrace/dataset.hpp"

#include <arrow/c/bridge.h>
#include <arrow/type.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <filesystem>

#include "arrow_capsule.hpp"
#include "headrace/error.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;

/// Unlike strings, paths cross in the file system's encoding.
using Paths = std::vector<std::filesystem::path>;

nb::object export_schema(Dataset const& data, ColumnNames const& columns) {
  ArrowCapsule<ArrowSchema> const schema{"arrow_schema"};
  auto const status = arrow::ExportSchema(*data.schema(columns), schema.contents);
  if (!status.ok()) throw DataError{status.message()};
  return schema.capsule;
}

}  // namespace

void bind_dataset(nb::module_& module) {
  nb::class_<Estimate>(module, "Estimate")
      .def_ro("routes", &Estimate::routes)
      .def_ro("fragments", &Estimate::fragments)
      .def_ro("stored_bytes", &Estimate::stored_bytes)
      .def_ro("working_bytes", &Estimate::working_bytes);

  nb::class_<Dataset>(module, "Dataset")
      .def_prop_ro("num_rows", &Dataset::num_rows)
      .def_prop_ro("column_names", &Dataset::column_names)
      .def_prop_ro("files",
                   [](Dataset const& self) {
                     auto const files = self.files();
                     return Paths{files.begin(), files.end()};
                   })
      .def("export_schema", export_schema, "columns"_a)
      .def("check_matrix", &Dataset::check_matrix, "columns"_a)
      .def("estimate", &Dataset::estimate, "columns"_a, "options"_a, ReleaseGil{})
      .def("to_table", &Dataset::to_table, "columns"_a, "options"_a, ReleaseGil{})
      .def(
          "to_matrix",
          [](Dataset const& self, ColumnNames const& columns, int float_bytes,
             Options const& options) {
            return self.to_matrix(columns, {.kind = NumberKind::floating, .bytes = float_bytes},
                                  options);
          },
          "columns"_a, "float_bytes"_a, "options"_a, ReleaseGil{});

  module.def(
      "scan",
      [](Paths const& paths, Options const& options) {
        return scan({paths.begin(), paths.end()}, options);
      },
      "paths"_a, "options"_a, ReleaseGil{});
}

}  // namespace headrace::python
