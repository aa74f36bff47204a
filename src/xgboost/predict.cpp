#include <functional>
#include <numeric>
#include <string>

#include "io/transfer.hpp"
#include "pipeline/matrix_batches.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {

Tensor Library::predict(BoosterHandle booster, Dataset const& data, ColumnNames const& features,
                        Categories const& categories, int rounds, bool margin,
                        Options const& options) const {
  auto const layout = MatrixLayout::of(data.source(), features, float32, categories);
  Run run{options};
  auto const device = run.device();
  auto const config = R"({"type":)" + std::to_string(margin ? 1 : 0) +
                      R"(,"iteration_begin":0,"iteration_end":)" + std::to_string(rounds) +
                      R"(,"training":false,"missing":NaN,"strict_shape":true,"cache_id":0})";
  auto* const predict = device.is_cuda() ? api_->predict_gpu_data : api_->predict_host_data;

  float const* scores = nullptr;
  // Returns the number of outputs.
  auto const score = [&](float const* values, std::int64_t rows) {
    std::uint64_t const* shape = nullptr;
    std::uint64_t dimensions = 0;
    auto const array = array_interface(values, rows, layout.width());
    api_->check(
        predict(booster, array.c_str(), config.c_str(), nullptr, &shape, &dimensions, &scores));
    wait_for_xgboost(device);
    return static_cast<std::int64_t>(
        std::accumulate(shape + 1, shape + dimensions, std::uint64_t{1}, std::multiplies{}));
  };

  // One row of zeros tells the width, also of a result without rows.
  auto const zeros = run.allocator().scratch(layout.width() * float32.bytes);
  run.queue().fill_async(zeros.data(), 0, zeros.size);
  run.queue().synchronize();
  auto const outputs = score(zeros.data<float>(), 1);
  auto const result =
      Allocator{Device{}}.result(checked_bytes(data.num_rows(), outputs * float32.bytes));

  MatrixBatches batches{data, layout, {}, false, run};
  batches.begin_pass("Predicting", Order::by_row);
  while (auto const batch = batches.next()) {
    Run::Timer const timer{run, "predict"};
    score(batch->values, batch->rows);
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
