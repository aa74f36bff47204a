#include "headrace/chat.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace headrace::python {
namespace {

using namespace nb::literals;
using namespace chat;

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Offsets = Vector<std::int64_t const>;

template <class T>
std::span<T> span_of(Vector<T> const& values) {
  return {values.data(), values.size()};
}

template <class T>
Ragged<T> ragged(Vector<T> const& values, Offsets const& offsets) {
  return {span_of(values), span_of(offsets)};
}

}  // namespace

void bind_chat(nb::module_& module) {
  module.attr("TRAINED") = trained;
  module.def(
      "mark_trained",
      [](Vector<Token> const& tokens, Offsets const& offsets, Offsets const& bounds,
         Offsets const& bound_offsets, Vector<std::uint32_t const> const& letters) {
        return mark_trained(ragged(tokens, offsets), ragged(bounds, bound_offsets),
                            span_of(letters));
      },
      "tokens"_a.noconvert(), "offsets"_a, "bounds"_a, "bound_offsets"_a, "letters"_a,
      ReleaseGil{});

  nb::enum_<Fate>(module, "Fate")
      .value("kept", Fate::kept)
      .value("truncated", Fate::truncated)
      .value("too_long", Fate::too_long)
      .value("nothing_to_learn", Fate::nothing_to_learn);
  nb::class_<PackSpec>(module, "PackSpec")
      .def(nb::init<std::int64_t, bool, bool, std::uint64_t, Token>(), "sequence_len"_a,
           "packing"_a, "truncate"_a, "seed"_a, "pad_id"_a);
  nb::class_<PackCounts>(module, "PackCounts")
      .def_ro("samples", &PackCounts::samples)
      .def_ro("tokens", &PackCounts::tokens)
      .def_ro("trained_tokens", &PackCounts::trained_tokens);
  nb::class_<Packer>(module, "Packer")
      .def(nb::init<PackSpec const&, Options const&>(), "spec"_a, "options"_a)
      .def(
          "add",
          [](Packer& self, Vector<Token const> const& tokens, Offsets const& offsets) {
            return self.add(ragged(tokens, offsets));
          },
          "tokens"_a, "offsets"_a, ReleaseGil{})
      .def_prop_ro("counts", &Packer::counts)
      .def("finish", &Packer::finish, ReleaseGil{});
}

}  // namespace headrace::python
