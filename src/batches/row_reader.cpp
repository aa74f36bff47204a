#include "batches/row_reader.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "pipeline/derived_plan.hpp"
#include "pipeline/memory_piece.hpp"
#include "table/gather.hpp"

namespace headrace {

RowReader::RowReader(std::unique_ptr<Plan const> plan, std::span<RowRange const> ranges,
                     std::int64_t window_bytes, Loader::Pulse pulse, Run& run)
    : run_{&run} {
  auto const starts = fragment_starts(*plan);
  std::vector<Derivation> derivations;
  for (auto const range : ranges) {
    std::size_t i = std::ranges::upper_bound(starts, range.begin) - starts.begin() - 1;
    for (; starts[i] < range.end; ++i) {
      derivations.push_back({.from = i, .fragment = plan->fragments()[i]});
      wanted_.push_back({.begin = std::max(range.begin, starts[i]) - starts[i],
                         .end = std::min(range.end, starts[i + 1]) - starts[i]});
    }
  }
  plan_ = derive_plan(std::move(plan), derivations);
  loader_ = std::make_unique<Loader>(*plan_, window_bytes, nullptr, std::move(pulse), run);
}

template <class Use>
void RowReader::advance(std::int64_t rows, Use const& use) {
  for (std::int64_t done = 0; done < rows;) {
    if (!piece_) {
      Run::Timer const timer{*run_, "read"};
      piece_ = loader_->next();
    }
    auto& wanted = wanted_[current_];
    auto const taken = std::min(wanted.size(), rows - done);
    use(RowRange{.begin = wanted.begin, .end = wanted.begin + taken}, done);
    done += taken;
    wanted.begin += taken;
    if (wanted.size() > 0) continue;
    decoded_.clear();
    piece_.reset();
    ++current_;
  }
}

void RowReader::read_matrix(std::int64_t rows, MatrixTarget target) {
  advance(rows, [&](RowRange range, std::int64_t before) {
    piece_->write_matrix(range, target.from_row(before), {}, *run_);
  });
}

arrow::ArrayDataVector RowReader::read_columns(std::int64_t rows,
                                               std::shared_ptr<arrow::Schema> const& schema) {
  auto const work = run_->for_scratch();
  TableBuilder table{schema, rows, work};
  advance(rows, [&](RowRange range, std::int64_t before) {
    if (range.size() == piece_->rows()) return piece_->append_to(table, before, *run_);
    if (decoded_.empty()) decoded_ = piece_->decode(*schema, *run_);
    auto const numbers = list_rows({}, range, work);
    auto const columns = gather(decoded_, Rows::in(numbers), work);
    MemoryPiece::of(columns, range.size(), *run_)->append_to(table, before, *run_);
  });
  return table.finish();
}

}  // namespace headrace
