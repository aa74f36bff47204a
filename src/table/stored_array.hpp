#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <vector>

#include "store/block.hpp"

namespace headrace {

/// An Arrow array of any type whose buffers are in the Store.
struct StoredArray {
  struct Extent {
    std::shared_ptr<StoredBlock> block;  ///< Null for a buffer that the skeleton still has.
    ByteRange range;
  };

  std::shared_ptr<arrow::ArrayData> skeleton;
  std::vector<Extent> extents;  ///< In the order of `clone_tree`.

  /// Takes out the buffers for which `place` gives a block.
  static StoredArray of(arrow::ArrayData const& array,
                        std::function<Extent(arrow::Buffer const&)> const& place);

  /// `find` gives the bytes of each extent, on `device`.
  [[nodiscard]] std::shared_ptr<arrow::ArrayData> rebuild(
      Device device, std::function<Buffer(Extent const&)> const& find) const;
};

/// Copies host arrays into one block of a dataset, whose home is the host.
std::vector<StoredArray> store_arrays(arrow::ArrayDataVector const& arrays,
                                      std::shared_ptr<Holding> const& holding,
                                      StoreAccess const& access);

/// One of those, on the host.
std::shared_ptr<arrow::ArrayData> read_array(StoredArray const& array, StoreAccess const& access);

}  // namespace headrace
