#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "headrace/options.hpp"
#include "headrace/table.hpp"
#include "headrace/tensor.hpp"

namespace headrace {

/// Bytes in each tier of the Store.
struct Tiers {
  std::int64_t gpu = 0;
  std::int64_t host = 0;
  std::int64_t disk = 0;
};

/// What this process keeps now. A parked result counts once it has left its device.
Tiers stored();

/// Moves what is idle off the options' device until this much is free there, or else all of it.
void make_room(std::optional<std::int64_t> bytes, Options const& options);

/// A table that the Store may move away when its device runs out of memory. That never happens
/// while anything that it has lent is alive. Copies share the table.
class ParkedTable {
 public:
  /// Let go of the table afterwards. The options' limits and folder hold for its moves.
  ParkedTable(Table const& table, Options const& options);

  [[nodiscard]] std::shared_ptr<arrow::Schema> const& schema() const { return schema_; }
  [[nodiscard]] std::int64_t num_rows() const { return rows_; }
  [[nodiscard]] Device device() const { return device_; }

  /// Brings it back if it has been moved.
  [[nodiscard]] Table lend() const;
  [[nodiscard]] Column lend_column(std::string const& name) const;
  /// A GPU's table is copied from wherever it is.
  [[nodiscard]] Table to_host() const;

 private:
  struct Columns;

  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t rows_;
  Device device_;
  std::shared_ptr<Columns const> columns_;
};

class StoredBlock;

/// The same for a tensor.
class ParkedTensor {
 public:
  ParkedTensor(Tensor tensor, Options const& options);

  /// Its shape, type and device. Its data may be null.
  [[nodiscard]] Tensor const& outline() const { return outline_; }
  [[nodiscard]] Tensor lend() const;
  [[nodiscard]] Tensor to_host() const;

 private:
  Tensor outline_;
  std::shared_ptr<StoredBlock> block_;
};

}  // namespace headrace
