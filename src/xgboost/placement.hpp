#pragma once

// Whether a matrix fits in core, and how it is shared between the tiers if it does not.

#include <cstdint>
#include <functional>
#include <string>

#include "headrace/report.hpp"
#include "headrace/xgboost.hpp"

namespace headrace::xgboost {

/// XGBoost uses one page while it fetches the next two.
inline constexpr std::int64_t pages_at_once = 3;

struct MatrixSize {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t present = 0;      ///< Values that are not missing.
  std::int64_t fullest_row = 0;  ///< The most of them in one row.
  std::int64_t most_bins = 0;    ///< Of one column.
  /// On the CPU: the missing values of columns that are so thin that XGBoost lists the others.
  std::int64_t unlisted = 0;
};

/// What a job could have, with all that is idle moved away.
struct Room {
  Device device;
  std::int64_t on_device = 0;
  /// For the part of the matrix that is outside it: host memory for a GPU, and else the disk.
  std::function<std::int64_t()> outside;
  std::function<std::string()> outside_name;
};

struct Placement : MatrixPlacement {
  std::int64_t page_bytes = 0;
};

/// XGBoost's quantised matrix, with its copy of the label and weight.
std::int64_t matrix_bytes(MatrixSize const& size, Device device);

/// The most that the CPU's external matrix takes on disk, in so many pages.
std::int64_t most_file_bytes(MatrixSize const& size, std::int64_t pages);

/// What training is likely to take beside its matrices.
std::int64_t training_bytes(MatrixSize const& size, Training const& training, Device device);

/// Throws OutOfMemoryError if the rows are too many wherever the matrix goes.
void require_room_to_train(MatrixSize const& size, MatrixSpec const& spec, Room const& room);

/// `building_bytes` are needed on the device until the matrix is made. Throws OutOfMemoryError.
Placement place_matrix(MatrixSize const& size, MatrixSpec const& spec, std::int64_t building_bytes,
                       Room const& room);

}  // namespace headrace::xgboost
