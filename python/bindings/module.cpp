#include "bindings.hpp"

NB_MODULE(_native, module) {
  using namespace headrace::python;
  bind_errors(module);
  bind_options(module);
  bind_tensor(module);
  bind_table(module);
  bind_dataset(module);
  bind_scan(module);
  bind_frame(module);
  bind_store(module);
  bind_batches(module);
  bind_chat(module);
  bind_xgboost(module);
}
