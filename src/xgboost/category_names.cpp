#include "xgboost/category_names.hpp"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "core/status.hpp"
#include "core/text.hpp"
#include "table/conform.hpp"
#include "xgboost/api.hpp"

namespace headrace::xgboost {
namespace {

/// XGBoost takes 32-bit offsets, and no column without a category.
std::shared_ptr<arrow::ArrayData> as_xgboost_wants(std::shared_ptr<arrow::Array> names) {
  bool const are_text = is_text(*names->type());
  auto const type = are_text ? arrow::utf8() : names->type();
  if (names->length() == 0) {
    names = unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar{"0"}, 1));
  }
  return compact({conform(names, type)});
}

}  // namespace

CategoryNames::CategoryNames(MatrixLayout const& layout, Queue const& queue, Allocator& allocator) {
  if (std::ranges::none_of(layout.columns,
                           [](auto& column) { return column.categories != nullptr; })) {
    return;
  }
  bool const on_gpu = queue.device().is_cuda();
  auto const copy = [&](arrow::Buffer const& bytes) {
    auto const& buffer = memory_.emplace_back(on_gpu ? allocator.scratch(bytes.size())
                                                     : allocator.host_scratch(bytes.size()));
    queue.copy_async(buffer.data(), bytes.data(), bytes.size());
    return buffer.data();
  };
  for (auto const& column : layout.columns) {
    auto& described = interfaces_.emplace_back();
    if (!column.categories) continue;
    auto const names = as_xgboost_wants(column.categories);
    auto const* const first = copy(*names->buffers[1]);
    if (!is_text(*names->type)) {
      auto const width = names->type->byte_width();
      auto const type = text(arrow::is_signed_integer(names->type->id()) ? "<i" : "<u", width);
      described = vector_interface(first, names->length, type, width);
      continue;
    }
    // On a GPU XGBoost insists on finding the length of the text itself.
    auto const& letters = *names->buffers[2];
    described = text(R"({"offsets":)", vector_interface(first, names->length + 1, "<i4", 4),
                     R"(,"values":)",
                     vector_interface(copy(letters), on_gpu ? 0 : letters.size(), "|i1", 1), "}");
  }
  queue.synchronize();
}

}  // namespace headrace::xgboost
