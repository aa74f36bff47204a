#include <arrow/chunked_array.h>
#include <arrow/record_batch.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "arrow_import.hpp"
#include "headrace/scan.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;

/// Any thread may let go of it.
std::shared_ptr<void const> keep_alive(nb::handle owner) {
  return {owner.inc_ref().ptr(), [](PyObject* object) {
            if (!nb::is_alive()) return;
            nb::gil_scoped_acquire const gil;
            Py_DECREF(object);
          }};
}

struct Frame {
  std::vector<FrameColumn> columns;

  void add_arrow(std::string const& name, nb::handle chunks) {
    auto const capsule = chunks.attr("__arrow_c_stream__")();
    columns.push_back({name, imported(arrow::ImportChunkedArray(
                                 contents<ArrowArrayStream>(capsule, "arrow_array_stream")))});
  }

  void add_strided(ColumnNames const& names, std::uintptr_t address, std::int64_t row_stride,
                   std::int64_t column_stride, nb::handle type, bool bfloat16, bool nan_is_null,
                   nb::handle owner) {
    StridedValues values{keep_alive(owner), row_stride, import_type(type), bfloat16, nan_is_null};
    for (auto const& name : names) {
      values.first = {values.first, std::bit_cast<void const*>(address)};
      columns.push_back({name, values});
      address += column_stride;
    }
  }
};

Dataset read_stream(nb::handle source, Options const& options) {
  auto const capsule = source.attr("__arrow_c_stream__")();
  auto const stream = imported(
      arrow::ImportRecordBatchReader(contents<ArrowArrayStream>(capsule, "arrow_array_stream")));
  nb::gil_scoped_release const released;
  return scan_stream(*stream, options);
}

/// Holds a tensor that came by DLPack.
struct Borrowed {
  nb::ndarray<nb::ro> tensor;

  template <class Fact>
  [[nodiscard]] std::vector<std::int64_t> by_axis(Fact fact) const {
    std::vector<std::int64_t> facts(tensor.ndim());
    for (std::size_t axis = 0; axis < facts.size(); ++axis) facts[axis] = fact(axis);
    return facts;
  }
};

void bind_borrowed(nb::module_ const& module) {
  nb::class_<Borrowed>(module, "BorrowedTensor")
      .def(
          "__init__",
          [](Borrowed* self, nb::handle tensor) {
            new (self) Borrowed{nb::cast<nb::ndarray<nb::ro>>(tensor)};
          },
          "tensor"_a)
      .def_prop_ro(
          "address",
          [](Borrowed const& self) { return std::bit_cast<std::uintptr_t>(self.tensor.data()); })
      .def_prop_ro("shape",
                   [](Borrowed const& self) {
                     return self.by_axis([&](auto axis) { return self.tensor.shape(axis); });
                   })
      .def_prop_ro("strides",
                   [](Borrowed const& self) {
                     return self.by_axis([&](auto axis) {
                       return self.tensor.stride(axis) * (self.tensor.dtype().bits / 8);
                     });
                   })
      .def_prop_ro("type_code", [](Borrowed const& self) { return self.tensor.dtype().code; })
      .def_prop_ro("bits", [](Borrowed const& self) { return self.tensor.dtype().bits; })
      .def_prop_ro("device_type", [](Borrowed const& self) { return self.tensor.device_type(); })
      .def_prop_ro("device_id", [](Borrowed const& self) { return self.tensor.device_id(); });
}

}  // namespace

void bind_frame(nb::module_& module) {
  bind_borrowed(module);
  nb::class_<Frame>(module, "Frame")
      .def(nb::init<>())
      .def("add_arrow", &Frame::add_arrow, "name"_a, "chunks"_a)
      .def("add_strided", &Frame::add_strided, "names"_a, "address"_a, "row_stride"_a,
           "column_stride"_a, "type"_a, "bfloat16"_a, "nan_is_null"_a, "owner"_a)
      .def(
          "add_unreadable",
          [](Frame& self, std::string const& name, std::string const& cause) {
            self.columns.push_back({name, Unreadable{cause}});
          },
          "name"_a, "cause"_a)
      .def(
          "scan",
          [](Frame const& self, std::int64_t rows, Device device) {
            return scan_frame(self.columns, rows, device);
          },
          "rows"_a, "device"_a);
  module.def("scan_stream", read_stream, "source"_a, "options"_a);
}

}  // namespace headrace::python
