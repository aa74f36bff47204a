#include "headrace/xgboost.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <utility>

#include "arrow_import.hpp"

namespace headrace::python {

using namespace nb::literals;

/// Handles cross as the integers that ctypes holds them as.
void bind_xgboost(nb::module_& module) {
  module.def("release_idle_memory", xgboost::release_idle_memory, "device"_a, ReleaseGil{});
  using xgboost::Library;
  using Values = std::optional<xgboost::RowValues>;
  using Rows = std::optional<std::int64_t>;
  nb::class_<xgboost::Training>(module, "Training")
      .def(nb::init<Rows, std::int64_t, Rows, int, int>(), "rows"_a = nb::none(),
           "validation_rows"_a = 0, "sorted_rows"_a = nb::none(), "outputs"_a = 1,
           "max_depth"_a = 6);
  nb::class_<Library>(module, "XGBoostLibrary")
      .def(nb::init<std::string const&>(), "path"_a)
      .def(
          "quantile_matrix",
          [](Library const& self, Dataset const& data, ColumnNames features,
             nb::dict const& categories, Values label, nb::handle classes, Values weight,
             Values group, int max_bin, std::uintptr_t reference,
             std::optional<bool> external_memory, xgboost::Training const& training,
             Options const& options) {
            xgboost::MatrixSpec const spec{.features = std::move(features),
                                           .categories = import_categories(categories),
                                           .label = std::move(label),
                                           .classes = import_array(classes),
                                           .weight = std::move(weight),
                                           .group = std::move(group),
                                           .max_bin = max_bin,
                                           .reference = std::bit_cast<void*>(reference),
                                           .external_memory = external_memory,
                                           .training = training};
            nb::gil_scoped_release const released;
            return std::bit_cast<std::uintptr_t>(self.quantile_matrix(data, spec, options));
          },
          "data"_a, "features"_a, "categories"_a, "label"_a.none(), "classes"_a.none(),
          "weight"_a.none(), "group"_a.none(), "max_bin"_a, "reference"_a,
          "external_memory"_a.none(), "training"_a, "options"_a)
      .def(
          "predict",
          [](Library const& self, std::uintptr_t booster, Dataset const& data,
             ColumnNames const& features, nb::dict const& categories, int rounds, bool margin,
             Options const& options) {
            auto const known = import_categories(categories);
            nb::gil_scoped_release const released;
            return self.predict(std::bit_cast<void*>(booster), data, features, known, rounds,
                                margin, options);
          },
          "booster"_a, "data"_a, "features"_a, "categories"_a, "rounds"_a, "margin"_a, "options"_a);
}

}  // namespace headrace::python
