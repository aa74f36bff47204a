#pragma once

#include <stdexcept>

namespace headrace {

/// The base of all that Headrace throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The input is unreadable, damaged or unfit for the job. The message names the place.
struct DataError : Error {
  using Error::Error;
};

/// The call is wrong: an unknown column, device or option.
struct UsageError : Error {
  using Error::Error;
};

/// The GPU is absent or unusable, or a CUDA call failed.
struct DeviceError : Error {
  using Error::Error;
};

/// Host or GPU memory ran out.
struct OutOfMemoryError : Error {
  using Error::Error;
};

/// The spill folder is full or cannot be used. The message names it. A failed write loses nothing
/// that the Store had.
struct SpillError : Error {
  using Error::Error;
};

}  // namespace headrace
