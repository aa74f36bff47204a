#include <functional>
#include <numeric>
#include <string>

#include "io/transfer.hpp"
#include "pipeline/matrix_batches.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

Tensor Library::predict(BoosterHandle booster, Dataset const& data, ColumnNames const& features,
                        int rounds, bool margin, Options const& options) const {
  Run run{options};
  auto const device = run.device();
  auto const config = R"({"type":)" + std::to_string(margin ? 1 : 0) +
                      R"(,"iteration_begin":0,"iteration_end":)" + std::to_string(rounds) +
                      R"(,"training":false,"missing":NaN,"strict_shape":true,"cache_id":0})";
  auto* const predict = device.is_cuda() ? api_->predict_gpu_data : api_->predict_host_data;

  Allocator host{Device{}};
  Buffer result = host.result(0);
  std::int64_t outputs = 1;
  MatrixBatches batches{data, features, 0, false, run};
  batches.begin_pass("Predicting", Order::by_row);
  while (auto const batch = batches.next()) {
    Run::Timer const timer{run, "predict"};
    std::uint64_t const* shape = nullptr;
    std::uint64_t dimensions = 0;
    float const* scores = nullptr;
    api_->check(predict(booster,
                        array_interface(batch->values, batch->rows, batch->columns).c_str(),
                        config.c_str(), nullptr, &shape, &dimensions, &scores));
    wait_for_xgboost(device);
    if (batch->first_row == 0) {
      outputs = std::accumulate(shape + 1, shape + dimensions, std::int64_t{1}, std::multiplies{});
      result = host.result(checked_bytes(data.num_rows(), outputs * float32.bytes));
    }
    Transfer const transfer{.to = result.data<float>() + batch->first_row * outputs,
                            .from = scores,
                            .bytes = batch->rows * outputs * float32.bytes};
    if (device.is_cuda()) {
      download({&transfer, 1}, device, run.pool());
    } else {
      run.queue().copy_async(transfer.to, transfer.from, transfer.bytes);
    }
  }
  return {
      .data = result.memory, .shape = {data.num_rows(), outputs}, .dtype = float32, .device = {}};
}

}  // namespace headrace::xgboost
