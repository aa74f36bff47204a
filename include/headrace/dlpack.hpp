#pragma once

#include "headrace/tensor.hpp"

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace headrace {

/// The result shares the tensor's memory until its deleter is called.
DLManagedTensorVersioned* to_dlpack(Tensor const& tensor);

/// The same for consumers older than DLPack 1.0.
DLManagedTensor* to_legacy_dlpack(Tensor const& tensor);

}  // namespace headrace
