#pragma once

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>

#include "bindings.hpp"
#include "headrace/error.hpp"

namespace headrace::python {

template <class Exported>
void release(Exported* exported) {
  if (exported->release != nullptr) exported->release(exported);
}

inline void release(ArrowDeviceArray* exported) { release(&exported->array); }

/// An empty structure of Arrow's C interface, in the capsule that will carry it to a consumer.
template <class Exported>
struct ArrowCapsule {
  explicit ArrowCapsule(char const* name)
      : capsule{contents, name, [](void* pointer) noexcept {
                  release(static_cast<Exported*>(pointer));
                  delete static_cast<Exported*>(pointer);
                }} {}

  Exported* contents = new Exported{};
  nb::capsule capsule;
};

inline nb::object export_schema(arrow::Schema const& schema) {
  ArrowCapsule<ArrowSchema> const exported{"arrow_schema"};
  auto const status = arrow::ExportSchema(schema, exported.contents);
  if (!status.ok()) throw DataError{status.message()};
  return exported.capsule;
}

}  // namespace headrace::python
