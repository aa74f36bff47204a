#include "headrace/options.hpp"

#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "bindings.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;

/// Python acts on Ctrl-C only when it is asked to.
ProgressCallback interruptible(ProgressCallback callback) {
  return [callback = std::move(callback)](auto task, auto rows_done, auto rows) {
    nb::gil_scoped_acquire const gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error{};
    if (callback) callback(task, rows_done, rows);
  };
}

void bind_report(nb::module_ const& module) {
  nb::class_<Route>(module, "Route")
      .def_ro("name", &Route::name)
      .def_ro("reason", &Route::reason)
      .def_ro("columns", &Route::columns);
  nb::class_<Stage>(module, "Stage")
      .def_ro("name", &Stage::name)
      .def_ro("seconds", &Stage::seconds);
  nb::class_<MatrixPlacement>(module, "MatrixPlacement")
      .def_ro("external", &MatrixPlacement::external)
      .def_ro("device_bytes", &MatrixPlacement::device_bytes)
      .def_ro("outside_bytes", &MatrixPlacement::outside_bytes)
      .def_ro("reason", &MatrixPlacement::reason);
  nb::class_<Report>(module, "Report")
      .def(nb::init<>())
      .def_rw("device", &Report::device)
      .def_ro("routes", &Report::routes)
      .def_ro("stages", &Report::stages)
      .def_ro("bytes_read", &Report::bytes_read)
      .def_ro("bytes_kept", &Report::bytes_kept)
      .def_ro("peak_bytes", &Report::peak_bytes)
      .def_ro("peak_host_bytes", &Report::peak_host_bytes)
      .def_ro("peak_disk_bytes", &Report::peak_disk_bytes)
      .def_ro("matrices", &Report::matrices, nb::rv_policy::copy)
      .def("add_time", &Report::add_time, "stage"_a, "seconds"_a);
}

}  // namespace

void bind_options(nb::module_ const& module) {
  bind_report(module);
  nb::class_<Device>(module, "Device")
      .def_static("named", &Device::named, "name"_a, ReleaseGil{})
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("is_cuda", &Device::is_cuda)
      .def_prop_ro("ordinal", &Device::ordinal);

  using Bytes = std::optional<std::int64_t>;
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, Report& report, Device device, std::optional<int> threads,
             Bytes device_limit, Bytes host_limit, Bytes disk_limit, nb::bytes const& spill_dir,
             Bytes fragment_bytes, Bytes batch_bytes, std::optional<ProgressCallback> on_progress) {
            new (self)
                Options{.device = device,
                        .threads = threads,
                        .device_limit = device_limit,
                        .fragment_bytes = fragment_bytes,
                        .batch_bytes = batch_bytes,
                        .on_progress = interruptible(std::move(on_progress).value_or(nullptr)),
                        .report = &report,
                        .host_limit = host_limit,
                        .disk_limit = disk_limit,
                        .spill_dir = {spill_dir.c_str(), spill_dir.size()}};
          },
          "report"_a, "device"_a, "threads"_a.none(), "device_limit"_a.none(),
          "host_limit"_a.none(), "disk_limit"_a.none(), "spill_dir"_a, "fragment_bytes"_a.none(),
          "batch_bytes"_a.none(), "on_progress"_a.none(), nb::keep_alive<1, 2>{})
      .def_ro("device", &Options::device);
}

}  // namespace headrace::python
