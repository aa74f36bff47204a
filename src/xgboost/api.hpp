#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "headrace/xgboost.hpp"

namespace headrace::xgboost {

/// The part of XGBoost's C interface that we call. Its wheels ship no header.
struct Api {
  explicit Api(std::string const& path);

  /// Throws XGBoost's message if a call has failed.
  void check(int status) const;

  /// Its settings on this thread, as JSON.
  [[nodiscard]] std::string config() const;
  [[nodiscard]] bool uses_rmm() const;

  using Reset = void(void* iterator);
  using Next = int(void* iterator);
  using Create = int(void* iterator, MatrixHandle proxy, MatrixHandle reference, Reset* reset,
                     Next* next, char const* config, MatrixHandle* out);
  using SetData = int(MatrixHandle proxy, char const* array);
  using Predict = int(BoosterHandle booster, char const* array, char const* config,
                      MatrixHandle proxy, std::uint64_t const** shape, std::uint64_t* dimensions,
                      float const** scores);

  char const* (*last_error)() = nullptr;
  int (*create_proxy)(MatrixHandle* out) = nullptr;
  int (*free_matrix)(MatrixHandle matrix) = nullptr;
  int (*set_info)(MatrixHandle matrix, char const* field, char const* array) = nullptr;
  Create* create_quantile_matrix = nullptr;
  Create* create_external_matrix = nullptr;
  int (*get_config)(char const** json) = nullptr;
  int (*set_config)(char const* json) = nullptr;
  int (*set_text_info)(MatrixHandle matrix, char const* field, char const** values,
                       std::uint64_t count) = nullptr;
  SetData* set_host_columns = nullptr;
  SetData* set_gpu_columns = nullptr;
  SetData* set_host_data = nullptr;
  SetData* set_gpu_data = nullptr;
  Predict* predict_host_data = nullptr;
  Predict* predict_gpu_data = nullptr;
};

using OwnedMatrix = std::unique_ptr<void, int (*)(MatrixHandle)>;

/// Describes row-major float32 values that are ready, on either device.
std::string array_interface(void const* values, std::int64_t rows, std::int64_t columns);

/// The same for a vector of any type, such as "<i4", with `stride` bytes between its values.
std::string vector_interface(void const* values, std::int64_t count, std::string const& type,
                             std::int64_t stride);

/// XGBoost reads GPU batches on this thread's default stream, and returns before it is done.
void wait_for_xgboost(Device device);

}  // namespace headrace::xgboost
