#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "headrace/device.hpp"
#include "headrace/tensor.hpp"

struct ArrowDeviceArray;
struct ArrowDeviceArrayStream;
struct ArrowSchema;

namespace headrace {

/// One contiguous Arrow array on a device. Its values are ready, and it lives as a Tensor does.
struct Column {
  std::shared_ptr<arrow::Field> field;
  std::shared_ptr<arrow::ArrayData> data;
  Device device;

  /// A copy from the GPU, or the column itself.
  [[nodiscard]] Column to_host() const;
  /// Shares the values of numbers without nulls, or of fixed-size lists of them as a matrix.
  /// Any other column is a UsageError.
  [[nodiscard]] Tensor as_tensor() const;
  void export_to(ArrowSchema* schema, ArrowDeviceArray* array) const;
};

/// Columns of one length on one device.
struct Table {
  std::shared_ptr<arrow::RecordBatch> batch;
  Device device;

  [[nodiscard]] std::int64_t num_rows() const;
  [[nodiscard]] Column column(std::string const& name) const;
  /// A new table of these rows in this order, on the same device.
  [[nodiscard]] Table take(std::span<std::int64_t const> rows) const;
  /// A copy from the GPU, or the table itself.
  [[nodiscard]] Table to_host() const;
  void export_to(ArrowSchema* schema, ArrowDeviceArray* array) const;
  void export_to(ArrowDeviceArrayStream* stream) const;
};

/// A new table of the rows of tables on one device, whose columns have the same names and types.
Table concat(std::vector<Table> const& tables);

}  // namespace headrace
