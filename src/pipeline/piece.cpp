#include "pipeline/piece.hpp"

#include <arrow/type.h>

namespace headrace {

void Piece::append_to(TableBuilder& table, std::int64_t first_row, Run& run) const {
  write_flat(table.targets(), first_row, run);
  table.append(arrays(run));
}

arrow::ArrayDataVector Piece::decode(arrow::Schema const& schema, Run& run) const {
  FlatColumns const flat{schema.fields(), rows(), run.for_scratch()};
  write_flat(flat.targets(), 0, run);
  auto columns = flat.finish();
  auto const others = arrays(run);
  for (std::size_t i = 0; i < others.size(); ++i) {
    if (others[i]) columns[i] = others[i];
  }
  return columns;
}

Buffer apply_choice(ColumnChoice choice, MatrixTarget& target, Run& run) {
  if (choice.empty()) return {};
  auto copy = run.allocator().scratch_copy(choice, run.queue());
  target.selection = copy.data<std::int32_t>();
  return copy;
}

}  // namespace headrace
