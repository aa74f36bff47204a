#include "headrace/dlpack.hpp"

#include <arrow/c/dlpack_abi.h>

#include <memory>
#include <vector>

namespace headrace {
namespace {

template <class Managed>
struct Loan {
  Tensor tensor;
  std::vector<std::int64_t> strides;
  Managed managed;
};

std::uint8_t type_code(NumberKind kind) {
  if (kind == NumberKind::floating) return kDLFloat;
  return kind == NumberKind::signed_integer ? kDLInt : kDLUInt;
}

template <class Managed>
Managed* lend(Tensor const& tensor) {
  auto loan = std::make_unique<Loan<Managed>>();
  loan->tensor = tensor;
  loan->strides.assign(tensor.shape.size(), 1);
  for (auto axis = std::ssize(tensor.shape) - 1; axis > 0; --axis) {
    loan->strides[axis - 1] = loan->strides[axis] * tensor.shape[axis];
  }
  bool const on_gpu = tensor.device.is_cuda();
  loan->managed.dl_tensor = {.data = tensor.data.get(),
                             .device = {.device_type = on_gpu ? kDLCUDA : kDLCPU,
                                        .device_id = on_gpu ? tensor.device.ordinal() : 0},
                             .ndim = static_cast<std::int32_t>(tensor.shape.size()),
                             .dtype = {.code = type_code(tensor.dtype.kind),
                                       .bits = static_cast<std::uint8_t>(tensor.dtype.bytes * 8),
                                       .lanes = 1},
                             .shape = loan->tensor.shape.data(),
                             .strides = loan->strides.data(),
                             .byte_offset = 0};
  loan->managed.manager_ctx = loan.get();
  loan->managed.deleter = [](Managed* self) {
    delete static_cast<Loan<Managed>*>(self->manager_ctx);
  };
  return &loan.release()->managed;
}

}  // namespace

DLManagedTensorVersioned* to_dlpack(Tensor const& tensor) {
  auto* managed = lend<DLManagedTensorVersioned>(tensor);
  managed->version = {.major = 1, .minor = 0};
  return managed;
}

DLManagedTensor* to_legacy_dlpack(Tensor const& tensor) { return lend<DLManagedTensor>(tensor); }

}  // namespace headrace
