#include "headrace/scan.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrow_import.hpp"
#include "headrace/store.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;

LazyScan scan_files(std::vector<nb::bytes> const& encoded, Format format, CsvOptions const& csv,
                    JsonOptions const& json, std::optional<nb::bytes> const& filter,
                    Options const& options) {
  std::vector<std::string> paths;
  paths.reserve(encoded.size());
  for (auto const& path : encoded) paths.emplace_back(path.c_str(), path.size());
  ScanSpec spec{.format = format, .csv = csv, .filter = {}, .json = json};
  if (filter) spec.filter = import_expression(*filter);
  nb::gil_scoped_release const released;
  return LazyScan{paths, options, spec};
}

}  // namespace

void bind_scan(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("by_extension", Format::by_extension)
      .value("parquet", Format::parquet)
      .value("csv", Format::csv)
      .value("json", Format::json);
  nb::class_<JsonOptions>(module, "JsonOptions")
      .def(nb::init<bool, bool>(), "skip_bad_records"_a, "nested_as_text"_a);
  nb::class_<LazyScan>(module, "LazyScan")
      .def_prop_ro("is_read", &LazyScan::is_read)
      .def("dataset", &LazyScan::dataset, "options"_a, ReleaseGil{})
      .def(
          "to_table",
          [](LazyScan const& self, std::optional<ColumnNames> const& columns,
             Options const& options) {
            return ParkedTable{self.to_table(columns, options), options};
          },
          "columns"_a.none(), "options"_a, ReleaseGil{});
  nb::class_<CsvOptions>(module, "CsvOptions")
      .def(nb::init<>())
      .def_rw("delimiter", &CsvOptions::delimiter)
      .def_rw("header", &CsvOptions::header)
      .def_rw("skip_rows", &CsvOptions::skip_rows)
      .def_rw("skip_footer", &CsvOptions::skip_footer)
      .def_rw("decimal", &CsvOptions::decimal)
      .def_rw("date_format", &CsvOptions::date_format)
      .def_rw("null_values", &CsvOptions::null_values)
      .def(
          "set_type",
          [](CsvOptions& self, std::string const& column, nb::handle type) {
            self.types[column] = import_type(type);
          },
          "column"_a, "type"_a);
  module.def("scan_files", scan_files, "paths"_a, "format"_a, "csv"_a, "json"_a, "filter"_a.none(),
             "options"_a);
}

}  // namespace headrace::python
