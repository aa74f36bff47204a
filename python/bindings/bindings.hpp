#pragma once

#include <nanobind/nanobind.h>

namespace headrace::python {

namespace nb = nanobind;

using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

void bind_errors(nb::module_ const& module);
void bind_options(nb::module_ const& module);
void bind_tensor(nb::module_ const& module);
void bind_table(nb::module_& module);
void bind_dataset(nb::module_ const& module);
void bind_scan(nb::module_& module);
void bind_frame(nb::module_& module);
void bind_store(nb::module_& module);
void bind_batches(nb::module_ const& module);
void bind_chat(nb::module_& module);
void bind_xgboost(nb::module_& module);

}  // namespace headrace::python
