#include "headrace/scan.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrow_import.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;

Dataset scan_files(std::vector<nb::bytes> const& encoded, Format format, CsvOptions const& csv,
                   std::optional<nb::bytes> const& filter, Options const& options) {
  std::vector<std::string> paths;
  paths.reserve(encoded.size());
  for (auto const& path : encoded) paths.emplace_back(path.c_str(), path.size());
  ScanSpec spec{.format = format, .csv = csv, .filter = {}};
  if (filter) spec.filter = import_expression(*filter);
  nb::gil_scoped_release const released;
  return scan(paths, options, spec);
}

}  // namespace

void bind_scan(nb::module_& module) {
  nb::enum_<Format>(module, "Format")
      .value("by_extension", Format::by_extension)
      .value("parquet", Format::parquet)
      .value("csv", Format::csv);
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
  module.def("scan_files", scan_files, "paths"_a, "format"_a, "csv"_a, "filter"_a.none(),
             "options"_a);
}

}  // namespace headrace::python
