#include "headrace/store.hpp"

#include <nanobind/stl/optional.h>

#include "bindings.hpp"

namespace headrace::python {

using namespace nb::literals;

void bind_store(nb::module_& module) {
  nb::class_<Tiers>(module, "Tiers")
      .def_ro("gpu", &Tiers::gpu)
      .def_ro("host", &Tiers::host)
      .def_ro("disk", &Tiers::disk);
  module.def("stored", stored);
  module.def("make_room", make_room, "bytes"_a.none(), "options"_a, ReleaseGil{});
}

}  // namespace headrace::python
