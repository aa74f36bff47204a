#include "xgboost/api.hpp"

#include <dlfcn.h>

#include <string_view>

#include "core/cuda.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"

namespace headrace::xgboost {

Api::Api(std::string const& path) {
  // Never closed: its matrices may outlive us.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw UsageError{text("XGBoost cannot be loaded: ", dlerror())};
  auto const bind = [&]<class Function>(Function*& function, char const* name) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    if (function == nullptr) throw UsageError{text(path, " lacks ", name, "; use XGBoost 3.4")};
  };
  bind(last_error, "XGBGetLastError");
  bind(create_proxy, "XGProxyDMatrixCreate");
  bind(free_matrix, "XGDMatrixFree");
  bind(set_info, "XGDMatrixSetInfoFromInterface");
  bind(create_quantile_matrix, "XGQuantileDMatrixCreateFromCallback");
  bind(create_external_matrix, "XGExtMemQuantileDMatrixCreateFromCallback");
  bind(get_config, "XGBGetGlobalConfig");
  bind(set_config, "XGBSetGlobalConfig");
  bind(set_text_info, "XGDMatrixSetStrFeatureInfo");
  bind(set_host_columns, "XGProxyDMatrixSetDataColumnar");
  bind(set_gpu_columns, "XGProxyDMatrixSetDataCudaColumnar");
  bind(set_host_data, "XGProxyDMatrixSetDataDense");
  bind(set_gpu_data, "XGProxyDMatrixSetDataCudaArrayInterface");
  bind(predict_host_data, "XGBoosterPredictFromDense");
  bind(predict_gpu_data, "XGBoosterPredictFromCudaArray");
}

void Api::check(int status) const {
  if (status == 0) return;
  std::string_view message = last_error();
  message = message.substr(0, message.find("\nStack trace:"));
  // It starts with the time and a source line.
  if (auto const start = message.find(": ");
      message.starts_with('[') && start != std::string_view::npos) {
    message.remove_prefix(start + 2);
  }
  if (message.find("bad_alloc") != std::string_view::npos) {
    throw OutOfMemoryError{text("XGBoost ran out of memory: ", message)};
  }
  throw Error{text("XGBoost: ", message)};
}

std::string Api::config() const {
  char const* json = nullptr;
  check(get_config(&json));
  return json;
}

bool Api::uses_rmm() const { return config().find(R"("use_rmm":true)") != std::string::npos; }

std::string array_interface(void const* values, std::int64_t rows, std::int64_t columns) {
  // std::to_string, because a stream would follow the locale's digit grouping.
  return R"({"data":[)" + std::to_string(reinterpret_cast<std::uintptr_t>(values)) +
         R"(,true],"shape":[)" + std::to_string(rows) + "," + std::to_string(columns) +
         R"(],"typestr":"<f4","version":3})";
}

std::string vector_interface(void const* values, std::int64_t count, std::string const& type,
                             std::int64_t stride) {
  return R"({"data":[)" + std::to_string(reinterpret_cast<std::uintptr_t>(values)) +
         R"(,true],"shape":[)" + std::to_string(count) + R"(],"strides":[)" +
         std::to_string(stride) + R"(],"typestr":")" + type + R"(","version":3})";
}

void wait_for_xgboost(Device device) {
  if (device.is_cuda()) cuda::synchronize(cuda::thread_default_stream());
}

void release_idle_memory(Device device) {
  if (!device.is_cuda()) return;
  cuda::DeviceScope const scope{device};
  cuda::release_pooled_memory();
}

Library::Library(std::string const& path) : api_{std::make_shared<Api>(path)} {}

}  // namespace headrace::xgboost
