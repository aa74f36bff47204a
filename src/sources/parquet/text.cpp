#include "sources/parquet/text.hpp"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>

#include <vector>

#include "core/status.hpp"
#include "table/arrow_buffer.hpp"
#include "table/gather.hpp"

namespace headrace::pq {
namespace {

std::shared_ptr<arrow::ArrayData> read_dictionary(TextEntries entries, TypePointer const& type,
                                                  Workspace const& work) {
  auto const text =
      gather_entries({entries.addresses, nullptr, nullptr, nullptr, nullptr}, entries.count, work);
  auto dictionary = arrow::ArrayData::Make(type, entries.count, {nullptr, text[0], text[1]}, 0);
  if (work.device().is_cuda()) {
    dictionary = copy_arrays({dictionary}, work.device(), {}, *work.pool).front();
  }
  std::vector<std::uintptr_t> addresses(entries.count);
  work.queue.read(addresses.data(), static_cast<void const*>(entries.addresses), entries.count * 8);
  dictionary->buffers[0] = unwrap(arrow::AllocateEmptyBitmap(entries.count));
  auto* const used = dictionary->buffers[0]->mutable_data();
  for (std::int64_t i = 0; i < entries.count; ++i) {
    arrow::bit_util::SetBitTo(used, i, addresses[i] != 0);
  }
  dictionary->null_count = arrow::kUnknownNullCount;
  return dictionary;
}

}  // namespace

std::shared_ptr<arrow::ArrayData> assemble_text(arrow::ArrayData const& numbers,
                                                TextEntries entries, TypePointer const& type,
                                                Workspace const& work) {
  auto array = numbers.Copy();
  array->type = type;
  if (type->id() == arrow::Type::DICTIONARY) {
    array->dictionary = read_dictionary(entries, plain_type(type), work);
    return array;
  }
  auto const* const rows = reinterpret_cast<std::int32_t const*>(bytes_in(numbers.buffers[1]));
  auto const text = gather_entries(
      {entries.addresses, rows, validity_of(numbers), nullptr, nullptr}, numbers.length, work);
  array->buffers = {numbers.buffers[0], text[0], text[1]};
  return array;
}

}  // namespace headrace::pq
