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
#include "table/join.hpp"
#include "table/table_builder.hpp"

namespace headrace {
namespace {

/// Arrow goes by the buffers, and takes an array without any to be on the CPU.
void set_device(ArrowDeviceArray* array, Device device) {
  array->device_type = static_cast<ArrowDeviceType>(arrow_device_type(device));
  array->device_id = device.ordinal();
}

/// What it takes to make one table from others, outside any run.
struct Derivation {
  explicit Derivation(Device device)
      : scope{device},
        allocator{device},
        pool{device.is_cuda() ? download_threads() : usable_cores(), device},
        work{Workspace::for_results(Queue{device}, allocator, pool)} {
    if (device.is_cuda()) cuda::synchronize_device();
  }

  cuda::DeviceScope scope;
  Allocator allocator;
  ThreadPool pool;
  Workspace work;
};

std::shared_ptr<arrow::Schema> common_schema(std::vector<Table> const& tables) {
  if (tables.empty()) throw UsageError{"there are no tables to concatenate"};
  constexpr auto const* hint = "; one scan of all their files would merge them";
  auto fields = tables.front().batch->schema()->fields();
  for (std::size_t i = 1; i < tables.size(); ++i) {
    auto const& own = *tables[i].batch->schema();
    if (tables[i].device != tables.front().device) {
      throw UsageError{
          text("table ", i, " is on ", tables[i].device.name(), ", and the first is not")};
    }
    if (own.num_fields() != std::ssize(fields)) {
      throw UsageError{text("table ", i, " has ", own.num_fields(), " columns and the first ",
                            fields.size(), hint)};
    }
    for (int column = 0; column < own.num_fields(); ++column) {
      auto& field = fields[column];
      auto const& other = *own.field(column);
      if (other.name() != field->name() || !other.type()->Equals(field->type())) {
        throw UsageError{text("table ", i, " has ", other.ToString(), " where the first has ",
                              field->ToString(), hint)};
      }
      if (mix_json_and_text(*field, other)) {
        throw UsageError{text("column ", in_quotes(field->name()), " has JSON text in one table ",
                              "and plain text in another", hint)};
      }
      field = field->WithNullable(field->nullable() || other.nullable());
    }
  }
  return arrow::schema(fields);
}

}  // namespace

Column Column::to_host() const {
  return {.field = field, .data = copy_to_host({data}, device).front(), .device = {}};
}

Tensor Column::as_tensor() const {
  auto const id = field->type()->id();
  if (id == arrow::Type::FIXED_SIZE_LIST && data->GetNullCount() == 0) {
    auto const size = static_cast<arrow::FixedSizeListType const&>(*field->type()).list_size();
    auto const& values = data->child_data.front();
    auto tensor = Column{field->WithType(values->type), values, device}.as_tensor();
    tensor.shape.insert(tensor.shape.begin(), data->length);
    tensor.shape[1] = size;
    return tensor;
  }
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
  Derivation const derivation{device};
  auto const& work = derivation.work;
  auto const numbers = work.allocator->scratch_copy(rows, work.queue);
  auto const chosen = Rows::in(numbers);
  auto const columns = move_host_types(batch->column_data(), device, {}, *work.pool);
  return make_table(batch->schema(), chosen.count, gather(columns, chosen, work), work);
}

Table concat(std::vector<Table> const& tables) {
  auto const schema = common_schema(tables);
  auto const device = tables.front().device;
  Derivation const derivation{device};
  auto const& work = derivation.work;
  std::vector<arrow::ArrayDataVector> parts(schema->num_fields());
  std::int64_t rows = 0;
  for (auto const& table : tables) {
    rows += table.num_rows();
    auto const columns = move_host_types(table.batch->column_data(), device, {}, *work.pool);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      auto& part = *parts[i].emplace_back(columns[i]->Copy());
      if (!part.dictionary || part.dictionary->buffers[1]->is_cpu()) continue;
      part.dictionary = copy_arrays({part.dictionary}, device, {}, *work.pool).front();
    }
  }
  arrow::ArrayDataVector joined;
  for (int i = 0; i < schema->num_fields(); ++i) {
    joined.push_back(join(schema->field(i)->type(), parts[i], work));
  }
  return make_table(schema, rows, std::move(joined), work);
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
