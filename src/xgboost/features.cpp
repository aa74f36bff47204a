#include "xgboost/features.hpp"

#include <arrow/array.h>

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "quantile/cuts.hpp"
#include "store/eviction.hpp"
#include "store/private_folder.hpp"
#include "xgboost/category_names.hpp"
#include "xgboost/feed.hpp"
#include "xgboost/placement.hpp"

namespace headrace::xgboost {
namespace {

/// XGBoost takes the cuts of a column with few distinct values straight from those values.
OwnedMatrix matrix_with_cuts(Api const& api, std::vector<std::vector<float>> cuts,
                             MatrixLayout const& layout, int max_bin, Run& run) {
  // Each code up to the greatest gets a bin.
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    if (auto const& categories = layout.columns[column].categories) {
      cuts[column] = {static_cast<float>(std::max<std::int64_t>(categories->length() - 1, 0))};
    }
  }
  CategoryNames const names{layout, Queue{{}}, run.allocator()};
  std::size_t rows = 1;
  for (auto const& column : cuts) rows = std::max(rows, column.size());
  std::vector values(rows * cuts.size(), std::numeric_limits<float>::quiet_NaN());
  for (std::size_t column = 0; column < cuts.size(); ++column) {
    for (std::size_t row = 0; row < cuts[column].size(); ++row) {
      values[row * cuts.size() + column] = cuts[column][row];
    }
  }
  Batch const whole{.values = values.data(),
                    .rows = static_cast<std::int64_t>(rows),
                    .columns = std::ssize(cuts)};
  std::optional<Batch> pending;
  Feed const feed{.device = {},
                  .restart = [&] { pending = whole; },
                  .next = [&] { return std::exchange(pending, std::nullopt); },
                  .categories = names.interfaces()};
  return build_matrix(api, feed, {.max_bin = max_bin, .threads = 1, .paging = {}});
}

/// Before the values are counted: a few are missing.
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

/// Chooses where the matrix goes, and moves what is in its way.
std::optional<Paging> settle(MatrixSize const& size, MatrixSpec const& spec,
                             MatrixBatches const& batches, Run& run) {
  auto const device = run.device();
  auto const ceilings = Ceilings::of(run.options());
  auto const placement = place_matrix(size, spec, batches.working_bytes(),
                                      find_room(run.options(), run.allocator().arena_bytes()));
  run.report().matrices.push_back(placement);
  Run::Timer const timer{run, "store"};
  // XGBoost holds a batch once more while it adds it.
  auto const building = batches.working_bytes() / 4 + 2 * placement.page_bytes;
  store::make_room(device, placement.device_bytes + building, ceilings);
  if (!placement.external) return std::nullopt;
  if (!device.is_cuda()) return Paging{.folder = private_folder(ceilings)};

  store::make_room({}, placement.outside_bytes, ceilings);
  auto const pages = matrix_bytes(size, device) - matrix_bytes({.rows = size.rows}, device);
  return Paging{.folder = {},
                .host_ratio = static_cast<double>(placement.outside_bytes) /
                              static_cast<double>(std::max<std::int64_t>(pages, 1)),
                .page_bytes = placement.page_bytes};
}

/// Given cut points, XGBoost's first pass only counts values, so stand-ins serve it as well as the
/// data would. Meanwhile the data is read ahead for the next.
class Passes {
 public:
  explicit Passes(MatrixBatches& batches) : batches_{&batches} { begin_reading(); }

  void restart() {
    counting_ = counting_ && !has_counted_;
    next_stand_in_ = 0;
    if (has_read_) begin_reading();
  }

  std::optional<Batch> next() {
    if (!counting_) {
      has_read_ = true;
      return batches_->next();
    }
    has_counted_ = next_stand_in_ == batches_->tallies().size();
    if (has_counted_) return std::nullopt;
    return batches_->stand_in("XGBoost pass 1", next_stand_in_++);
  }

 private:
  void begin_reading() {
    batches_->begin_pass(text("XGBoost pass ", ++passes_), Order::by_row);
    has_read_ = false;
  }

  MatrixBatches* batches_;
  std::size_t next_stand_in_ = 0;
  int passes_ = 1;
  bool counting_ = true;
  bool has_counted_ = false;
  bool has_read_ = false;
};

/// Pages are kept only in what the matrix leaves, if that will be in core.
Demand expect_demand(MatrixSize const& size, MatrixSpec const& spec, Run& run) {
  auto const matrix = matrix_bytes(size, run.device());
  auto const room = obtainable_bytes(run.device());
  bool const fits = matrix + training_bytes(size, spec.training, run.device()) <= room;
  auto const row_values = static_cast<int>(spec.label.has_value()) + (spec.weight ? 1 : 0);
  auto const cuts = spec.reference == nullptr
                        ? quantile::bytes_for_cuts(size.rows, size.columns, spec.max_bin, run)
                        : 0;
  return {.outside = fits ? matrix : std::min(matrix, room / 2),
          .inside = size.rows * row_values * float32.bytes + cuts};
}

}  // namespace

void check_room(Dataset const& data, MatrixLayout const& layout, MatrixSpec const& spec,
                Options const& options) {
  release_idle_memory(options.device);
  require_room_to_train(guess_size(data.num_rows(), layout, spec.max_bin), spec.training,
                        find_room(options, 0));
}

OwnedMatrix build_features(Api const& api, Dataset const& data, MatrixLayout const& layout,
                           MatrixSpec const& spec, std::optional<Tensor> const& weights, Run& run) {
  auto size = guess_size(data.num_rows(), layout, spec.max_bin);
  auto batches =
      std::make_optional<MatrixBatches>(data, layout, expect_demand(size, spec, run), true, run);
  auto const own_reference = survey(api, *batches, layout, spec, weights, run);
  batches->end_pass();
  size.present = size.fullest_row = 0;
  for (auto const& tally : batches->tallies()) {
    size.present += static_cast<std::int64_t>(tally.present);
    size.fullest_row = std::max(size.fullest_row, static_cast<std::int64_t>(tally.fullest_row));
  }

  CategoryNames const names{layout, Queue{run.device()}, run.allocator()};
  auto const paging = settle(size, spec, *batches, run);
  Build const build{.reference = own_reference ? own_reference.get() : spec.reference,
                    .max_bin = spec.max_bin,
                    .threads = run.pool().size(),
                    .paging = paging,
                    .pooled = paging || run.options().device_limit};
  Run::Timer const timer{run, "XGBoost matrix"};
  Passes passes{*batches};
  Feed const feed{.device = run.device(),
                  .restart = [&] { passes.restart(); },
                  .next = [&] { return passes.next(); },
                  .categories = names.interfaces()};
  auto matrix = build_matrix(api, feed, build);
  batches.reset();

  Run::Timer const storing{run, "store"};
  auto const paged = paging ? pages_at_once * paging->page_bytes : 0;
  store::make_room(run.device(),
                   training_bytes(size, spec.training, run.device()) + paged +
                       matrix_bytes({.rows = size.rows}, run.device()),
                   Ceilings::of(run.options()));
  return matrix;
}

}  // namespace headrace::xgboost
