#include "headrace/table.hpp"

#include <arrow/array.h>
#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "core/status.hpp"
#include "core/text.hpp"
#include "io/transfer.hpp"
#include "table/arrow_buffer.hpp"
#include "table/gather.hpp"
#include "table/table_builder.hpp"

namespace headrace {
namespace {

/// Arrow goes by the buffers, and takes an array without any to be on the CPU.
void set_device(ArrowDeviceArray* array, Device device) {
  array->device_type = static_cast<ArrowDeviceType>(arrow_device_type(device));
  array->device_id = device.ordinal();
}

}  // namespace

Column Column::to_host() const {
  return {.field = field, .data = copy_to_host({data}, device).front(), .device = {}};
}

Tensor Column::as_tensor() const {
  auto const id = field->type()->id();
  if (!arrow::is_integer(id) && !arrow::is_floating(id)) {
    throw UsageError{text("column ", in_quotes(field->name()), " is ", *field->type(),
                          ", which a tensor cannot hold; use the Arrow interface")};
  }
  if (data->GetNullCount() > 0) {
    throw UsageError{text("column ", in_quotes(field->name()), " has nulls, which a tensor cannot",
                          " hold; use to_matrix, which makes them NaN, or the Arrow interface")};
  }
  auto const integer_kind =
      arrow::is_signed_integer(id) ? NumberKind::signed_integer : NumberKind::unsigned_integer;
  DType const dtype{.kind = arrow::is_floating(id) ? NumberKind::floating : integer_kind,
                    .bytes = field->type()->byte_width()};
  auto const& values = data->buffers[1];
  // NOLINTNEXTLINE(performance-no-int-to-ptr): data() is null for GPU buffers.
  auto* first = reinterpret_cast<std::uint8_t*>(values->address()) + data->offset * dtype.bytes;
  return {.data = {values, first}, .shape = {data->length}, .dtype = dtype, .device = device};
}

void Column::export_to(ArrowSchema* schema, ArrowDeviceArray* array) const {
  check(arrow::ExportField(*field, schema));
  check(arrow::ExportDeviceArray(*arrow::MakeArray(data), nullptr, array));
  set_device(array, device);
}

std::int64_t Table::num_rows() const { return batch->num_rows(); }

Column Table::column(std::string const& name) const {
  auto const& schema = *batch->schema();
  auto const index = schema.GetFieldIndex(name);
  if (index < 0) throw_unknown_column(name, schema.field_names());
  return {.field = schema.field(index), .data = batch->column_data(index), .device = device};
}

Table Table::take(std::span<std::int64_t const> rows) const {
  for (auto const row : rows) {
    if (row >= 0 && row < num_rows()) continue;
    throw UsageError{text("there is no row ", row, " in a table of ", num_rows(), " rows")};
  }
  cuda::DeviceScope const scope{device};
  if (device.is_cuda()) cuda::synchronize_device();
  Allocator allocator{device};
  ThreadPool pool{device.is_cuda() ? download_threads() : usable_cores(), device};
  auto const work = Workspace::for_results(Queue{device}, allocator, pool);
  auto const numbers = allocator.scratch_copy(rows, work.queue);
  auto const chosen = Rows::in(numbers);
  auto const columns = move_host_types(batch->column_data(), device, {}, pool);
  return make_table(batch->schema(), chosen.count, gather(columns, chosen, work), work);
}

Table Table::to_host() const {
  return {.batch = arrow::RecordBatch::Make(batch->schema(), num_rows(),
                                            copy_to_host(batch->column_data(), device)),
          .device = {}};
}

void Table::export_to(ArrowSchema* schema, ArrowDeviceArray* array) const {
  check(arrow::ExportDeviceRecordBatch(*batch, nullptr, array, schema));
  set_device(array, device);
}

void Table::export_to(ArrowDeviceArrayStream* stream) const {
  auto const reader =
      unwrap(arrow::RecordBatchReader::Make({batch}, batch->schema(), arrow_device_type(device)));
  check(arrow::ExportDeviceRecordBatchReader(reader, stream));
}

}  // namespace headrace
