#include <cub/device/device_scan.cuh>

#include "table/array_ops.hpp"

namespace headrace::ops {
namespace {

constexpr int threads = 256;

template <class Some>
__global__ void op_kernel(Some op, int lanes, std::int64_t items) {
  constexpr int members = ByTeam<Some> ? Warp::size() : 1;
  auto const first = (std::int64_t{blockIdx.x} * threads + threadIdx.x) / members;
  auto const step = std::int64_t{gridDim.x} * threads / members;
  for (int lane = blockIdx.y; lane < lanes; lane += gridDim.y) {
    for (auto i = first; i < items; i += step) {
      if constexpr (ByTeam<Some>) {
        op.template run<Warp>(i);
      } else {
        op(lane, i);
      }
    }
  }
}

struct Launcher {
  int lanes;
  std::int64_t items;
  cuda::Stream stream;

  template <class Some>
  void operator()(Some const& op) const {
    constexpr std::int64_t per_block = ByTeam<Some> ? threads / Warp::size() : threads;
    dim3 const blocks(lesser<std::int64_t>(ceil_div(items, per_block), 1 << 15),
                      lesser(lanes, 1 << 15));
    op_kernel<<<blocks, threads, 0, stream>>>(op, lanes, items);
  }
};

}  // namespace

void launch(Op const& op, int lanes, std::int64_t items, cuda::Stream stream) {
  std::visit(Launcher{lanes, items, stream}, op);
  cuda::check(cudaGetLastError(), "start moving rows");
}

std::int64_t launch_running_sum(std::int64_t* values, std::int64_t count, void* room,
                                std::int64_t room_bytes, cuda::Stream stream) {
  auto bytes = static_cast<std::size_t>(room_bytes);
  cuda::check(cub::DeviceScan::InclusiveSum(room, bytes, values, count, stream),
              "start adding up lengths");
  return static_cast<std::int64_t>(bytes);
}

}  // namespace headrace::ops
