#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <string>
#include <utility>

#include "headrace/error.hpp"

namespace headrace {

inline void check(arrow::Status const& status) {
  if (status.IsOutOfMemory()) throw OutOfMemoryError{"out of host memory: " + status.message()};
  if (!status.ok()) throw DataError{status.message()};
}

template <class T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

/// Names the place in the error.
template <class T>
T unwrap(arrow::Result<T> result, std::string const& place) {
  if (result.ok()) return std::move(result).ValueUnsafe();
  return unwrap<T>(result.status().WithMessage(place, ": ", result.status().message()));
}

}  // namespace headrace
