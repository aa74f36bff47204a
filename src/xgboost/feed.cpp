#include "xgboost/feed.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "core/text.hpp"

namespace headrace::xgboost {
namespace {

/// XGBoost's callbacks cannot fail, so a failure ends the data and is thrown afterwards.
struct Iterator {
  Api const* api;
  Feed const* feed;
  MatrixHandle proxy;
  bool at_start = true;
  std::exception_ptr failure;

  bool advance() {
    wait_for_xgboost(feed->device);
    // Not on reset, which also follows the last pass.
    if (std::exchange(at_start, false)) feed->restart();
    auto const batch = feed->next();
    if (!batch) return false;
    if (!feed->categories.empty()) {
      set_columns(*batch);
      return true;
    }
    auto* const set_data = feed->device.is_cuda() ? api->set_gpu_data : api->set_host_data;
    api->check(
        set_data(proxy, array_interface(batch->values, batch->rows, batch->columns).c_str()));
    return true;
  }

  /// Only in this form do the names of categories reach the matrix, and from there the model.
  void set_columns(Batch const& batch) const {
    std::string columns;
    std::vector<char const*> types;
    for (std::int64_t i = 0; i < batch.columns; ++i) {
      auto const& names = feed->categories[i];
      auto const values = vector_interface(batch.values + i, batch.rows, "<f4", batch.columns * 4);
      columns += i == 0 ? "[" : ",";
      columns += names.empty() ? values : text("[", names, ",", values, "]");
      types.push_back(names.empty() ? "q" : "c");
    }
    columns += ']';
    api->check((feed->device.is_cuda() ? api->set_gpu_columns : api->set_host_columns)(
        proxy, columns.c_str()));
    api->check(api->set_text_info(proxy, "feature_type", types.data(), types.size()));
  }
};

void reset(void* handle) { static_cast<Iterator*>(handle)->at_start = true; }

int next(void* handle) {
  auto& iterator = *static_cast<Iterator*>(handle);
  try {
    return !iterator.failure && iterator.advance() ? 1 : 0;
  } catch (...) {
    iterator.failure = std::current_exception();
    return 0;
  }
}

/// With std::to_string and whole numbers, since anything else would follow the locale.
std::string describe(Build const& build, Device device) {
  auto config = R"({"missing":NaN,"nthread":)" + std::to_string(build.threads) + R"(,"max_bin":)" +
                std::to_string(build.max_bin);
  if (!build.paging) return config + "}";
  config += R"(,"cache_prefix":")" + build.paging->prefix + '"';
  if (!device.is_cuda()) return config + R"(,"on_host":false})";
  auto const thousandths = std::lround(std::ceil(std::min(build.paging->host_ratio, 1.0) * 1000));
  return config + R"(,"on_host":true,"min_cache_page_bytes":)" +
         std::to_string(build.paging->page_bytes) + R"(,"cache_host_ratio":)" +
         std::to_string(thousandths) + ".0e-3}";
}

class PoolScope {
 public:
  explicit PoolScope(Api const& api) : api_{&api}, before_{api.config()} {
    if (!api.uses_rmm()) api.check(api.set_config(R"({"use_cuda_async_pool":true})"));
  }

  PoolScope(PoolScope const&) = delete;
  PoolScope& operator=(PoolScope const&) = delete;
  ~PoolScope() { api_->set_config(before_.c_str()); }

 private:
  Api const* api_;
  std::string before_;
};

}  // namespace

OwnedMatrix build_matrix(Api const& api, Feed const& feed, Build const& build) {
  std::optional<PoolScope> pool;
  if (build.pooled && feed.device.is_cuda()) pool.emplace(api);
  MatrixHandle handle = nullptr;
  api.check(api.create_proxy(&handle));
  OwnedMatrix const proxy{handle, api.free_matrix};
  Iterator iterator{.api = &api, .feed = &feed, .proxy = proxy.get(), .failure = nullptr};

  auto* const create = build.paging ? api.create_external_matrix : api.create_quantile_matrix;
  handle = nullptr;
  auto const status = create(&iterator, proxy.get(), build.reference, reset, next,
                             describe(build, feed.device).c_str(), &handle);
  OwnedMatrix matrix{handle, api.free_matrix};
  if (iterator.failure) std::rethrow_exception(iterator.failure);
  api.check(status);
  wait_for_xgboost(feed.device);
  return matrix;
}

}  // namespace headrace::xgboost
