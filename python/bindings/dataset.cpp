#include "headrace/dataset.hpp"

#include <arrow/array.h>
#include <arrow/type.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrow_capsule.hpp"
#include "arrow_import.hpp"
#include "headrace/store.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;
using Name = std::optional<std::string>;

nb::object export_columns(Dataset const& data, ColumnNames const& columns) {
  return export_schema(*data.schema(columns));
}

/// As bytes, since they are in the file system's encoding.
std::vector<nb::bytes> list_files(Dataset const& data) {
  std::vector<nb::bytes> files;
  for (auto const& name : data.files()) files.emplace_back(name.data(), name.size());
  return files;
}

std::map<std::string, Column> find_categories(Dataset const& data, ColumnNames const& columns,
                                              Options const& options) {
  std::map<std::string, Column> found;
  for (auto const& [name, values] : data.categories(columns, options)) {
    found[name] = {
        .field = arrow::field(name, values->type()), .data = values->data(), .device = {}};
  }
  return found;
}

Dataset filter(Dataset const& data, nb::bytes const& saved, Options const& options) {
  auto const condition = import_expression(saved);
  nb::gil_scoped_release const released;
  return data.filter(condition, options);
}

}  // namespace

void bind_dataset(nb::module_ const& module) {
  nb::class_<Estimate>(module, "Estimate")
      .def_ro("routes", &Estimate::routes)
      .def_ro("fragments", &Estimate::fragments)
      .def_ro("stored_bytes", &Estimate::stored_bytes)
      .def_ro("working_bytes", &Estimate::working_bytes);

  nb::class_<Dataset> dataset{module, "Dataset"};
  nb::class_<Split>(module, "Split")
      .def_ro("train", &Split::train, nb::rv_policy::copy)
      .def_ro("valid", &Split::valid, nb::rv_policy::copy);

  dataset.def_prop_ro("num_rows", &Dataset::num_rows)
      .def_prop_ro("column_names", &Dataset::column_names)
      .def_prop_ro("files", list_files)
      .def_prop_ro("skipped",
                   [](Dataset const& self) {
                     auto const [records, first] = self.skipped();
                     return std::pair{records, nb::bytes{first.data(), first.size()}};
                   })
      .def("export_schema", export_columns, "columns"_a)
      .def("row_bytes", &Dataset::row_bytes, "columns"_a)
      .def(
          "locate",
          [](Dataset const& self, std::string const& column, std::int64_t row) {
            auto const place = self.locate(column, row);
            return nb::bytes{place.data(), place.size()};
          },
          "column"_a, "row"_a)
      .def("matrix_names", &Dataset::matrix_names, "columns"_a, ReleaseGil{})
      .def("feature_names", &Dataset::feature_names, "columns"_a, ReleaseGil{})
      .def("categories", find_categories, "columns"_a, "options"_a, ReleaseGil{})
      .def("estimate", &Dataset::estimate, "columns"_a, "options"_a, ReleaseGil{})
      .def("filter", filter, "condition"_a, "options"_a)
      .def(
          "split",
          [](Dataset const& self, double fraction, Name const& by, std::uint64_t seed,
             Options const& options) { return self.split(fraction, {by, seed}, options); },
          "fraction"_a, "by"_a.none(), "seed"_a, "options"_a, ReleaseGil{})
      .def(
          "folds",
          [](Dataset const& self, int count, Name const& by, std::uint64_t seed,
             Options const& options) { return self.folds(count, {by, seed}, options); },
          "count"_a, "by"_a.none(), "seed"_a, "options"_a, ReleaseGil{})
      .def("persist", &Dataset::persist, "columns"_a, "options"_a, ReleaseGil{})
      .def(
          "to_table",
          [](Dataset const& self, ColumnNames const& columns, Options const& options) {
            return ParkedTable{self.to_table(columns, options), options};
          },
          "columns"_a, "options"_a, ReleaseGil{})
      .def(
          "to_matrix",
          [](Dataset const& self, ColumnNames const& columns, int float_bytes,
             Options const& options) {
            DType const dtype{.kind = NumberKind::floating, .bytes = float_bytes};
            return ParkedTensor{self.to_matrix(columns, dtype, options), options};
          },
          "columns"_a, "float_bytes"_a, "options"_a, ReleaseGil{});
}

}  // namespace headrace::python
