#pragma once

#include <span>
#include <string>
#include <vector>

#include "pipeline/matrix_layout.hpp"

namespace headrace::xgboost {

/// A layout's categories in the memory of a queue's device, described as a Feed needs them.
class CategoryNames {
 public:
  CategoryNames(MatrixLayout const& layout, Queue const& queue, Allocator& allocator);

  [[nodiscard]] std::span<std::string const> interfaces() const { return interfaces_; }

 private:
  std::vector<Buffer> memory_;
  std::vector<std::string> interfaces_;
};

}  // namespace headrace::xgboost
