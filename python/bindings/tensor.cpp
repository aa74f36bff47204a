#include "headrace/tensor.hpp"

#include <arrow/c/dlpack_abi.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "bindings.hpp"
#include "headrace/dlpack.hpp"
#include "headrace/store.hpp"

namespace headrace::python {
namespace {

template <class Managed>
constexpr char const* capsule_name = "dltensor";
template <>
constexpr char const* capsule_name<DLManagedTensorVersioned> = "dltensor_versioned";

/// A consumer renames the capsule, and then it is the one to call the deleter.
template <class Managed>
nb::object in_capsule(Managed* managed) {
  return nb::steal(PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
    unused->deleter(unused);
  }));
}

std::string type_string(Tensor const& tensor) {
  char const integer = tensor.dtype.kind == NumberKind::signed_integer ? 'i' : 'u';
  return (tensor.dtype.kind == NumberKind::floating ? 'f' : integer) +
         std::to_string(tensor.dtype.bytes);
}

}  // namespace

void bind_tensor(nb::module_ const& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def_ro("shape", &Tensor::shape)
      .def_ro("device", &Tensor::device)
      .def_prop_ro("dtype", type_string)
      .def_prop_ro(
          "address",
          [](Tensor const& self) { return reinterpret_cast<std::uintptr_t>(self.data.get()); })
      .def("to_host", &Tensor::to_host, ReleaseGil{})
      .def("to_dlpack", [](Tensor const& self) { return in_capsule(to_dlpack(self)); })
      .def("to_legacy_dlpack",
           [](Tensor const& self) { return in_capsule(to_legacy_dlpack(self)); })
      .def("lend", [](Tensor const& self) { return self; });
  nb::class_<ParkedTensor>(module, "ParkedTensor")
      .def_prop_ro("shape", [](ParkedTensor const& self) { return self.outline().shape; })
      .def_prop_ro("device", [](ParkedTensor const& self) { return self.outline().device; })
      .def_prop_ro("dtype", [](ParkedTensor const& self) { return type_string(self.outline()); })
      .def("to_host", &ParkedTensor::to_host, ReleaseGil{})
      .def("lend", &ParkedTensor::lend, ReleaseGil{});
}

}  // namespace headrace::python
