#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "pipeline/source.hpp"

namespace headrace {

/// A fragment that is made from one of another plan.
struct Derivation {
  std::size_t from = 0;
  Fragment fragment;
};

/// Makes the piece of a derived fragment, on the consumer's thread.
using Derive = std::function<std::shared_ptr<Piece const>(std::shared_ptr<Piece const> from,
                                                          std::size_t fragment, Run& run)>;

/// Some of a plan's fragments in any order, changed by `derive` if there is one.
std::unique_ptr<Plan const> derive_plan(std::unique_ptr<Plan const> plan,
                                        std::vector<Derivation> const& derivations,
                                        Derive derive = {});

/// The first row of each fragment, and then the number of rows.
std::vector<std::int64_t> fragment_starts(Plan const& plan);

}  // namespace headrace
