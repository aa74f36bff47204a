#include "headrace/batches.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace headrace::python {

using namespace nb::literals;

void bind_batches(nb::module_ const& module) {
  using Shape = BatchOutput::Shape;
  nb::enum_<Shape>(module, "Shape")
      .value("table", Shape::table)
      .value("matrix", Shape::matrix)
      .value("vector", Shape::vector);
  nb::class_<BatchOutput>(module, "BatchOutput")
      .def(
          "__init__",
          [](BatchOutput* self, Dataset const& data, ColumnNames const& columns, Shape shape,
             int float_bytes) {
            new (self) BatchOutput{data, columns, shape, {NumberKind::floating, float_bytes}};
          },
          "data"_a, "columns"_a, "shape"_a, "float_bytes"_a = 4);
  using Count = std::int64_t;
  nb::class_<BatchSpec>(module, "BatchSpec")
      .def(
          "__init__",
          [](BatchSpec* self, Count batch_size, bool shuffle, std::uint64_t seed,
             std::uint64_t epoch, Count rank, Count world_size, bool drop_last, bool exact,
             std::optional<Count> window, Count first_step) {
            new (self) BatchSpec{batch_size, shuffle,   seed,  epoch,  rank,
                                 world_size, drop_last, exact, window, first_step};
          },
          "batch_size"_a, "shuffle"_a, "seed"_a, "epoch"_a, "rank"_a, "world_size"_a, "drop_last"_a,
          "exact"_a, "window"_a.none(), "first_step"_a);
  nb::class_<Batches>(module, "Batches")
      .def(nb::init<std::vector<BatchOutput>, BatchSpec const&, Options const&>(), "outputs"_a,
           "spec"_a, "options"_a, nb::keep_alive<1, 4>{})
      .def_prop_ro("steps", &Batches::steps)
      .def_prop_ro("fingerprint", &Batches::fingerprint)
      .def("next", &Batches::next, ReleaseGil{})
      .def("close", &Batches::close, ReleaseGil{});
}

}  // namespace headrace::python
