#include "xgboost/room.hpp"

#include <arrow/array.h>

#include <algorithm>

#include "headrace/error.hpp"
#include "quantile/cuts.hpp"
#include "store/eviction.hpp"
#include "store/spill_file.hpp"

namespace headrace::xgboost {
namespace {

std::int64_t obtainable_bytes(Device device) {
  return store::free_bytes(device) + store::idle_bytes(device);
}

/// `own_bytes` are this call's, and will be free again.
Room find_room(Options const& options, std::int64_t own_bytes) {
  auto const device = options.device;
  auto const ceilings = Ceilings::of(options);
  return {.device = device,
          .on_device = obtainable_bytes(device) + own_bytes,
          .outside = [=] { return device.is_cuda() ? obtainable_bytes({}) : spill_room(ceilings); },
          .outside_name =
              [=] {
                return device.is_cuda() ? "host memory"
                                        : "the spill folder " + ceilings.spill_folder();
              }};
}

}  // namespace

MatrixSize guess_size(std::int64_t rows, MatrixLayout const& layout, int max_bin) {
  MatrixSize size{.rows = rows,
                  .columns = layout.width(),
                  .present = checked_bytes(rows, layout.width()) - 1,
                  .fullest_row = layout.width(),
                  .most_bins = max_bin};
  for (auto const& column : layout.columns) {
    if (column.categories) size.most_bins = std::max(size.most_bins, column.categories->length());
  }
  return size;
}

void check_room(MatrixSize const& size, MatrixSpec const& spec, Options const& options) {
  release_idle_memory(options.device);
  require_room_to_train(size, spec, find_room(options, 0));
}

Demand expect_demand(MatrixSize const& size, MatrixSpec const& spec, Run& run) {
  auto const matrix = matrix_bytes(size, run.device());
  auto const room = obtainable_bytes(run.device());
  bool const fits = matrix + training_bytes(size, spec.training, run.device()) <= room;
  auto const row_values = static_cast<int>(spec.label.has_value()) + (spec.weight ? 1 : 0);
  auto const cuts = spec.reference == nullptr
                        ? quantile::bytes_for_cuts(size.rows, size.columns, spec.max_bin, run)
                        : 0;
  return {.outside = fits ? matrix : std::min(matrix, room / 2),
          .inside = size.rows * row_values * float32.bytes + cuts,
          .crowded = !fits};
}

Placement make_room_for_matrix(MatrixSize const& size, MatrixSpec const& spec,
                               std::int64_t working_bytes, Run& run) {
  auto const placement = place_matrix(size, spec, working_bytes,
                                      find_room(run.options(), run.allocator().arena_bytes()));
  run.report().matrices.push_back(placement);
  Run::Timer const timer{run, "store"};
  // XGBoost holds a batch once more while it adds it.
  auto const building = working_bytes / 4 + 2 * placement.page_bytes;
  store::make_room(run.device(), placement.device_bytes + building, run.options());
  if (run.device().is_cuda()) store::make_room({}, placement.outside_bytes, run.options());
  return placement;
}

void make_room_for_training(MatrixSize const& size, MatrixSpec const& spec,
                            Placement const& placement, Run& run) {
  Run::Timer const timer{run, "store"};
  auto const labels = matrix_bytes({.rows = size.rows}, run.device());
  try {
    store::make_room(run.device(),
                     training_bytes(size, spec.training, run.device()) + labels +
                         pages_at_once * placement.page_bytes,
                     run.options());
  } catch (SpillError const&) {  // NOLINT(bugprone-empty-catch): the estimate is generous.
  }
}

}  // namespace headrace::xgboost
