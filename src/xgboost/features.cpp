#include "xgboost/features.hpp"

#include <algorithm>

#include "quantile/cuts.hpp"
#include "store/private_folder.hpp"
#include "xgboost/category_names.hpp"
#include "xgboost/feed.hpp"
#include "xgboost/passes.hpp"
#include "xgboost/reference.hpp"
#include "xgboost/room.hpp"

namespace headrace::xgboost {
namespace {

/// The first pass, which gives the cut points unless there is a reference.
OwnedMatrix survey(Api const& api, MatrixBatches& batches, MatrixLayout const& layout,
                   MatrixSpec const& spec, std::optional<Tensor> const& weights, Run& run) {
  if (spec.reference != nullptr) {
    batches.begin_pass("Counting values", Order::by_column);
    while (batches.next()) {
    }
    return {nullptr, api.free_matrix};
  }
  Run::Timer const timer{run, "cut points"};
  return matrix_with_cuts(api, quantile::compute_cuts(batches, weights, spec.max_bin, run), layout,
                          spec.max_bin, run);
}

MatrixSize counted_size(MatrixSize size, MatrixBatches const& batches) {
  size.present = size.fullest_row = 0;
  for (std::int64_t first = 0; auto const& tally : batches.tallies()) {
    auto const rows = std::min(batches.batch_rows(), size.rows - first);
    size.present += static_cast<std::int64_t>(tally.present);
    size.fullest_row = std::max(size.fullest_row, static_cast<std::int64_t>(tally.fullest_row));
    size.unlisted += static_cast<std::int64_t>(tally.thin_columns * rows - tally.thin_values);
    first += rows;
  }
  return size;
}

std::optional<Paging> paging_for(Placement const& placement, MatrixSize const& size,
                                 Run const& run) {
  if (!placement.external) return std::nullopt;
  if (!run.device().is_cuda()) return Paging{.prefix = private_prefix(Ceilings::of(run.options()))};
  auto const pages =
      matrix_bytes(size, run.device()) - matrix_bytes({.rows = size.rows}, run.device());
  return Paging{.prefix = "unused",
                .host_ratio = static_cast<double>(placement.outside_bytes) /
                              static_cast<double>(std::max<std::int64_t>(pages, 1)),
                .page_bytes = placement.page_bytes};
}

}  // namespace

OwnedMatrix build_features(Api const& api, Dataset const& data, MatrixLayout const& layout,
                           MatrixSpec const& spec, std::optional<Tensor> const& weights, Run& run) {
  auto size = guess_size(data.num_rows(), layout, spec.max_bin);
  auto batches =
      std::make_optional<MatrixBatches>(data, layout, expect_demand(size, spec, run), true, run);
  auto const own_reference = survey(api, *batches, layout, spec, weights, run);
  batches->end_pass();
  size = counted_size(size, *batches);

  CategoryNames const names{layout, Queue{run.device()}, run.allocator()};
  auto const placement = make_room_for_matrix(size, spec, batches->working_bytes(), run);
  Build const build{.reference = own_reference ? own_reference.get() : spec.reference,
                    .max_bin = spec.max_bin,
                    .threads = run.pool().size(),
                    .paging = paging_for(placement, size, run),
                    .pooled = placement.external || run.options().device_limit};
  // A write that fails inside XGBoost ends the process, so its room is held until it is needed.
  std::optional<DiskReservation> disk;
  if (placement.external && !run.device().is_cuda()) {
    disk.emplace(most_file_bytes(size, std::ssize(batches->tallies())),
                 Ceilings::of(run.options()));
  }

  Run::Timer const timer{run, "XGBoost matrix"};
  Passes passes{*batches};
  auto const next = [&] {
    auto const batch = passes.next();
    if (disk && batch && passes.number() == 1) {
      disk->keep_share(size.rows - batch->first_row - batch->rows, size.rows);
    }
    return batch;
  };
  auto matrix = build_matrix(api,
                             {.device = run.device(),
                              .restart = [&] { passes.restart(); },
                              .next = next,
                              .categories = names.interfaces()},
                             build);
  batches.reset();
  make_room_for_training(size, spec, placement, run);
  return matrix;
}

}  // namespace headrace::xgboost
