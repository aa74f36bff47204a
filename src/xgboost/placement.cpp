#include "xgboost/placement.hpp"

#include <algorithm>
#include <bit>

#include "core/team.hpp"
#include "core/text.hpp"
#include "headrace/error.hpp"
#include "memory/buffer.hpp"

namespace headrace::xgboost {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t label_and_weight_bytes = 8;

/// Gradients, predictions, the rows of each node, and what AUC or ranking sorts. The figures are
/// peaks measured with XGBoost 3.4.
std::int64_t row_state_bytes(std::int64_t rows, std::int64_t sorted_rows, Training const& training,
                             Device device) {
  std::int64_t const outputs = training.outputs;
  return checked_bytes(rows, 30 + 14 * outputs) +
         checked_bytes(training.validation_rows, 8 * outputs) +
         checked_bytes(sorted_rows, device.is_cuda() ? 72 * outputs : 16);
}

/// A job is refused on this, so it must not be too high.
std::int64_t least_training_bytes(MatrixSize const& size, Training const& training, Device device) {
  auto const usual = row_state_bytes(training.rows.value_or(size.rows),
                                     training.sorted_rows.value_or(0), training, device);
  return usual - usual / (device.is_cuda() ? 5 : 3);
}

std::int64_t histogram_bytes(MatrixSize const& size, Training const& training) {
  constexpr int deepest_cached = 12;
  constexpr std::int64_t bin_bytes = 40;
  auto const depth = training.max_depth > 0 ? training.max_depth : deepest_cached;
  auto const nodes = std::min(std::int64_t{1} << std::min(depth, deepest_cached), size.rows);
  return nodes * size.columns * std::min(size.most_bins, size.rows) * bin_bytes;
}

[[noreturn]] void refuse(std::string const& needs, std::string const& way_out) {
  throw OutOfMemoryError{text("the job does not fit: ", needs, "; ", way_out)};
}

std::string there_is(Room const& room) {
  return text(in_megabytes(room.on_device), " can be had on ", room.device.name());
}

}  // namespace

std::int64_t matrix_bytes(MatrixSize const& size, Device device) {
  auto const all = checked_bytes(size.rows, size.columns);
  bool const is_dense = size.present == all;
  auto const labels = size.rows * label_and_weight_bytes;
  if (device.is_cuda()) {
    // Unless some row is full, a symbol must tell the column too.
    std::uint64_t const greatest_symbol =
        size.fullest_row < size.columns ? size.most_bins * size.columns
                                        : size.most_bins - static_cast<std::int64_t>(is_dense);
    std::int64_t const bits = std::bit_width(greatest_symbol);
    return labels + size.rows * size.fullest_row * bits / 8;
  }
  // The CPU has the bins by row and by column.
  constexpr std::int64_t index_bytes = 8;
  std::int64_t const bin_bytes = size.most_bins <= 256 ? 1 : 2;
  auto const by_row = size.rows * index_bytes + size.present * (is_dense ? bin_bytes : 4);
  // With one thin column, all have room for their values' rows.
  auto const slots = all - size.unlisted;
  auto const by_column =
      slots * (bin_bytes + (size.unlisted > 0 ? index_bytes : 0)) + (is_dense ? 0 : slots / 8);
  return labels + by_row + by_column;
}

std::int64_t most_file_bytes(MatrixSize const& size, std::int64_t pages) {
  // Each page has the cuts and a count for each bin.
  constexpr std::int64_t page_bytes_of_a_bin = 16;
  constexpr std::int64_t header_bytes = 4096;
  auto const bins = size.columns * (std::min(size.most_bins, size.rows) + 4);
  return matrix_bytes(size, {}) + pages * (header_bytes + bins * page_bytes_of_a_bin);
}

std::int64_t training_bytes(MatrixSize const& size, Training const& training, Device device) {
  constexpr std::int64_t kernels = 256 * mebibyte;
  auto const rows = training.rows.value_or(size.rows);
  auto const state = row_state_bytes(rows, training.sorted_rows.value_or(rows), training, device);
  // Trees seldom fill their depth, nor columns their bins.
  auto const histograms =
      std::min(histogram_bytes(size, training), state + matrix_bytes(size, device));
  return state + histograms + (device.is_cuda() ? kernels : 0);
}

void require_room_to_train(MatrixSize const& size, MatrixSpec const& spec, Room const& room) {
  auto const& training = spec.training;
  auto const least = least_training_bytes(size, training, room.device);
  if (least <= room.on_device || spec.external_memory == false) return;
  bool const sorts = training.sorted_rows.value_or(0) > 0;
  refuse(text("XGBoost needs at least ", in_megabytes(least), " to train on ",
              training.rows.value_or(size.rows), " rows",
              training.outputs > 1 ? text(" of ", training.outputs, " classes") : "",
              ", beside its matrix, and ", there_is(room)),
         text("use fewer rows", sorts ? ", or a metric that sorts fewer (AUC and ranking do)" : "",
              room.device.is_cuda() ? ", or the CPU" : ""));
}

Placement place_matrix(MatrixSize const& size, MatrixSpec const& spec, std::int64_t building_bytes,
                       Room const& room) {
  auto const device = room.device;
  auto const matrix = matrix_bytes(size, device);
  auto const training = training_bytes(size, spec.training, device);
  auto const beside = std::max(training, building_bytes);
  auto const least = least_training_bytes(size, spec.training, device);
  auto const page = std::clamp(room.on_device / 32, 64 * mebibyte, 2048 * mebibyte);
  auto const sizes = text("the matrix takes ", in_megabytes(matrix), " and training about ",
                          in_megabytes(training), "; ", there_is(room));

  bool const paging_saves_nothing = matrix <= pages_at_once * page;
  bool const may_fit = matrix + least <= room.on_device;
  Placement placement;
  placement.external = spec.external_memory.value_or(matrix + beside > room.on_device &&
                                                     !(paging_saves_nothing && may_fit));
  placement.device_bytes = matrix;
  placement.reason = spec.external_memory ? "as asked" : sizes;
  if (!placement.external) return placement;

  // The CPU's share is the page cache. Whoever asks for external memory wants the GPU's.
  auto const labels = size.rows * label_and_weight_bytes;
  auto const left = room.on_device - beside - pages_at_once * page;
  placement.device_bytes =
      device.is_cuda() && !spec.external_memory ? std::clamp(left, labels, matrix) : labels;
  placement.outside_bytes = matrix - placement.device_bytes;
  placement.page_bytes = std::min(page, matrix / (pages_at_once + 1));
  if (auto const outside = room.outside(); placement.outside_bytes > outside) {
    refuse(text(spec.external_memory ? "external memory is asked for" : sizes, ", so ",
                in_megabytes(placement.outside_bytes), " must go to ", room.outside_name(),
                ", which has room for ", in_megabytes(outside)),
           text(device.is_cuda() ? "" : "raise the disk limit, choose another spill_dir, or ",
                "use fewer rows or features"));
  }
  return placement;
}

}  // namespace headrace::xgboost
