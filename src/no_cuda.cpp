// Stands in for all CUDA code in a build without nvcc. No GPU Device can be named there, so only
// the census is ever called.

#include "core/cuda.hpp"
#include "headrace/error.hpp"
#include "memory/cuda_memory.hpp"
#include "quantile/sketch.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "table/array_ops.hpp"
#include "table/screen.hpp"
#include "table/views.hpp"

// NOLINTBEGIN(readability-named-parameter)
namespace headrace {
namespace {

constexpr char const* problem = "this Headrace was built without CUDA (nvcc was not found)";

[[noreturn]] void absent() { throw DeviceError{problem}; }

}  // namespace

cuda::Census cuda::take_census() { return {.problem = problem}; }
int cuda::current_device() { absent(); }
void cuda::set_device(int) { absent(); }
void cuda::check_kernels_load() { absent(); }
std::int64_t cuda::free_bytes() { absent(); }
cuda::Stream cuda::create_stream() { absent(); }
cuda::Stream cuda::thread_default_stream() { absent(); }
void cuda::synchronize(Stream) { absent(); }
void cuda::synchronize_device() { absent(); }
void cuda::release_pooled_memory() { absent(); }
cuda::Event cuda::create_event() { absent(); }
void cuda::record(Event const&, Stream) { absent(); }
void cuda::synchronize(Event const&) { absent(); }
void cuda::wait_async(Stream, Event const&) { absent(); }
void cuda::copy_async(void*, void const*, std::int64_t, Stream) { absent(); }
void cuda::fill_async(void*, std::uint8_t, std::int64_t, Stream) { absent(); }
std::uint8_t* cuda::allocate_pinned(std::int64_t) { absent(); }
std::shared_ptr<void> cuda::pin(std::shared_ptr<void> const&, std::int64_t) { absent(); }
std::shared_ptr<void> cuda::allocate(Device, std::int64_t) { absent(); }
std::shared_ptr<void> cuda::allocate_shareable(Device, std::int64_t) { absent(); }

void launch_find_rejected(float const*, std::int64_t, Accepted, std::uint64_t*, cuda::Stream) {
  absent();
}
void launch_tally(float const*, std::int64_t, std::int64_t, Tally*, cuda::Stream) { absent(); }
void launch_write_matrix(ViewDecoder const&, RowRange, MatrixTarget, cuda::Stream) { absent(); }
void launch_write_columns(ViewDecoder const&, ColumnTarget*, std::int64_t, cuda::Stream) {
  absent();
}
void ops::launch(Op const&, int, std::int64_t, cuda::Stream) { absent(); }
std::int64_t ops::launch_running_sum(std::int64_t*, std::int64_t, void*, std::int64_t,
                                     cuda::Stream) {
  absent();
}
void pq::gpu::prepare_pages_async(FragmentView const&, bool, cuda::Stream) { absent(); }
void pq::gpu::write_matrix_async(FragmentView const&, RowRange, MatrixTarget, cuda::Stream) {
  absent();
}
void pq::gpu::write_columns_async(FragmentView const&, ColumnTarget*, std::int64_t, cuda::Stream) {
  absent();
}
void quantile::launch_absorb(BucketTable*, std::int64_t, TableInput const&, Slot*, cuda::Stream) {
  absent();
}

}  // namespace headrace
// NOLINTEND(readability-named-parameter)
