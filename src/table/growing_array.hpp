#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "memory/growing_buffer.hpp"
#include "table/types.hpp"

namespace headrace {

/// Bytes that an array has made room for. Any thread may bring them, before the array is finished.
struct PendingCopy {
  GrowingBuffer* to = nullptr;
  std::int64_t at = 0;
  std::shared_ptr<arrow::Buffer> from;

  void operator()() const;
};

/// A host array that takes its parts as they come, so that they need not be kept for a `join`.
class GrowingArray {
 public:
  /// Any that neither `stays_on_host` nor is a dictionary.
  static bool takes(arrow::DataType const& type);

  explicit GrowingArray(TypePointer type);

  /// The part is `compact`. Long copies, whose page faults take most of the time, are left to do.
  void append(arrow::ArrayData const& part, std::vector<PendingCopy>& left);

  std::shared_ptr<arrow::ArrayData> finish(Allocator& allocator) &&;

 private:
  void append_validity(arrow::ArrayData const& part);
  void append_offsets(arrow::ArrayData const& part, std::int64_t shift);

  TypePointer type_;
  std::int64_t length_ = 0;
  std::int64_t nulls_ = 0;
  GrowingBuffer validity_;  ///< Empty until there is a null.
  GrowingBuffer offsets_;
  GrowingBuffer values_;
  std::vector<GrowingArray> children_;
};

}  // namespace headrace
