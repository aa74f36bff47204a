#pragma once

#include <arrow/c/abi.h>

#include "bindings.hpp"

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

}  // namespace headrace::python
