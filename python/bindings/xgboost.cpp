#include "headrace/xgboost.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>
#include <utility>

#include "bindings.hpp"

namespace headrace::python {

using namespace nb::literals;

/// Handles cross as the integers that ctypes holds them as.
void bind_xgboost(nb::module_ const& module) {
  using xgboost::Library;
  using Name = std::optional<std::string>;
  nb::class_<Library>(module, "XGBoostLibrary")
      .def(nb::init<std::string const&>(), "path"_a)
      .def(
          "quantile_matrix",
          [](Library const& self, Dataset const& data, ColumnNames features, Name label,
             Name weight, int max_bin, std::uintptr_t reference, Options const& options) {
            xgboost::MatrixSpec const spec{.features = std::move(features),
                                           .label = std::move(label),
                                           .weight = std::move(weight),
                                           .max_bin = max_bin,
                                           .reference = std::bit_cast<void*>(reference)};
            return std::bit_cast<std::uintptr_t>(self.quantile_matrix(data, spec, options));
          },
          "data"_a, "features"_a, "label"_a.none(), "weight"_a.none(), "max_bin"_a, "reference"_a,
          "options"_a, ReleaseGil{})
      .def(
          "predict",
          [](Library const& self, std::uintptr_t booster, Dataset const& data,
             ColumnNames const& features, int rounds, bool margin, Options const& options) {
            return self.predict(std::bit_cast<void*>(booster), data, features, rounds, margin,
                                options);
          },
          "booster"_a, "data"_a, "features"_a, "rounds"_a, "margin"_a, "options"_a, ReleaseGil{});
}

}  // namespace headrace::python
