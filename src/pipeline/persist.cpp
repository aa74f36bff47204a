#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "headrace/dataset.hpp"
#include "headrace/error.hpp"
#include "pipeline/stored_source.hpp"
#include "store/ledger.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

std::int64_t room_in_memory(Device device, Ceilings const& ceilings) {
  return std::max<std::int64_t>(ceilings.on(device) - ledger().in_memory(device).bytes(), 0);
}

/// By the flat columns alone, whose size is known.
void refuse_what_cannot_fit(arrow::Schema const& schema, std::int64_t rows, Device device,
                            Ceilings const& ceilings) {
  std::int64_t bits = 0;
  for (auto const& field : schema.fields()) {
    if (is_flat(*field->type())) bits += field->type()->bit_width();
  }
  auto const needed = checked_bytes(rows / 8, bits);
  auto const memory =
      room_in_memory({}, ceilings) + (device.is_cuda() ? room_in_memory(device, ceilings) : 0);
  if (needed <= memory) return;
  auto const disk = spill_room(ceilings);
  if (needed <= memory + disk) return;
  throw SpillError{text("the data takes at least ", in_megabytes(needed),
                        ", but there is room for ", in_megabytes(memory), " in memory and ",
                        in_megabytes(disk), " in the spill folder ", ceilings.spill_folder(),
                        "; persist fewer columns, raise a limit, or choose another spill_dir")};
}

Origin origin_of(std::shared_ptr<Source const> const& source) {
  Origin origin{.files = source->files(), .parts = source->parts(), .locate = {}, .outline = {}};
  if (!source->is_light()) return origin;
  origin.locate = [source](std::string const& column, std::int64_t row) {
    try {
      return source->locate(column, row);
    } catch (DataError const&) {
      // A CSV file is read to find the line, and may be gone.
      return text("column ", in_quotes(column), ", row ", row);
    }
  };
  return origin;
}

}  // namespace

Dataset Dataset::persist(ColumnNames const& columns, Options const& options) const {
  auto const fields = schema(columns);
  Run run{options};
  auto const budget = run.budget({.stores = true});
  refuse_what_cannot_fit(*fields, num_rows(), run.device(), budget.store);
  ChunkWriter writer{budget, run};
  return Dataset{
      stored_source(fields, store_rows(*source_, fields, budget, writer, run), origin_of(source_))};
}

}  // namespace headrace
