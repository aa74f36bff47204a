#pragma once

#include <exception>
#include <utility>

namespace headrace {

/// For steps that only save time, and for destructors. Those fail only once the GPU is lost or
/// CUDA has shut down, when the caller has had that error already.
template <class Action>
void ignoring_failure(Action&& action) noexcept {
  try {
    std::forward<Action>(action)();
  } catch (std::exception const&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace headrace
