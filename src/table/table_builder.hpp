#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "core/thread_pool.hpp"
#include "headrace/table.hpp"
#include "memory/buffer.hpp"
#include "table/targets.hpp"

namespace headrace {

/// Flat columns are decoded into their final place. The others come as host arrays, because
/// their size is known only at the end.
class TableBuilder {
 public:
  TableBuilder(std::shared_ptr<arrow::Schema> schema, std::int64_t rows, Allocator& allocator,
               Queue queue);

  /// One for each column, in the device's memory. Those that are not flat have no layout.
  [[nodiscard]] ColumnTarget* targets() const { return targets_.data<ColumnTarget>(); }

  /// The next rows of a column that is not flat.
  void append(int column, arrow::ArrayVector const& arrays);

  Table finish(ThreadPool& pool);

 private:
  struct Parts {
    Buffer values;
    Buffer validity;
    arrow::ArrayVector host_arrays;
  };

  std::shared_ptr<arrow::ArrayData> join_host_arrays(int column);

  std::shared_ptr<arrow::Schema> schema_;
  std::int64_t rows_;
  Allocator* allocator_;
  Queue queue_;
  std::vector<Parts> parts_;
  Buffer targets_;
};

}  // namespace headrace
