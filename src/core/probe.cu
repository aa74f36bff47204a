#include "core/cuda.hpp"

namespace headrace::cuda {
namespace {

__global__ void probe() {}

}  // namespace

void check_kernels_load() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, probe), "load Headrace's kernels");
}

}  // namespace headrace::cuda
