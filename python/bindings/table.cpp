#include "headrace/table.hpp"

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "arrow_capsule.hpp"
#include "headrace/store.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;
using Numbers = nb::ndarray<std::int64_t const, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A device array starts with a plain one, so on the host the same structure serves as both.
template <class Exporter>
std::pair<nb::object, nb::object> export_array(Exporter const& exporter, bool as_device_array) {
  ArrowCapsule<ArrowSchema> const schema{"arrow_schema"};
  ArrowCapsule<ArrowDeviceArray> const array{as_device_array ? "arrow_device_array"
                                                             : "arrow_array"};
  exporter.export_to(schema.contents, array.contents);
  return {schema.capsule, array.capsule};
}

nb::object export_stream(Table const& table) {
  ArrowCapsule<ArrowDeviceArrayStream> const stream{"arrow_device_array_stream"};
  table.export_to(stream.contents);
  return stream.capsule;
}

}  // namespace

void bind_table(nb::module_& module) {
  nb::class_<Column>(module, "Column")
      .def_ro("device", &Column::device)
      .def_prop_ro("length", [](Column const& self) { return self.data->length; })
      .def_prop_ro("null_count", [](Column const& self) { return self.data->GetNullCount(); })
      .def("to_host", &Column::to_host, ReleaseGil{})
      .def("lend", [](Column const& self) { return self; })
      .def("as_tensor", &Column::as_tensor)
      .def("export_array", export_array<Column>, "as_device_array"_a);
  nb::class_<Table>(module, "Table")
      .def_ro("device", &Table::device)
      .def_prop_ro("num_rows", &Table::num_rows)
      .def("column", &Table::column, "name"_a)
      .def(
          "take",
          [](Table const& self, Numbers const& rows) {
            return self.take({rows.data(), rows.size()});
          },
          "rows"_a, ReleaseGil{})
      .def("to_host", &Table::to_host, ReleaseGil{})
      .def("export_array", export_array<Table>, "as_device_array"_a)
      .def("export_device_stream", export_stream)
      .def("export_schema", [](Table const& self) { return export_schema(*self.batch->schema()); })
      .def("lend", [](Table const& self) { return self; });
  module.def("concat", concat, "tables"_a, ReleaseGil{});
  nb::class_<ParkedTable>(module, "ParkedTable")
      .def_prop_ro("device", &ParkedTable::device)
      .def_prop_ro("num_rows", &ParkedTable::num_rows)
      .def("column", &ParkedTable::lend_column, "name"_a, ReleaseGil{})
      .def("to_host", &ParkedTable::to_host, ReleaseGil{})
      .def("export_schema", [](ParkedTable const& self) { return export_schema(*self.schema()); })
      .def("lend", &ParkedTable::lend, ReleaseGil{});
}

}  // namespace headrace::python
