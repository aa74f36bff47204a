#include <algorithm>

#include "core/clones.hpp"
#include "sources/parquet/decode/backends.hpp"
#include "sources/parquet/decode/expand.hpp"
#include "sources/parquet/decode/tile.hpp"
#include "table/tiles_cpu.hpp"

namespace headrace::pq::cpu {
namespace {

using tiles::Area;

HEADRACE_CPU_CLONES void decode_matrix_area(FragmentView const& fragment, Area const& area,
                                            RowRange rows, MatrixTarget const& target) {
  tiles::write_matrix_area(PageDecoder{fragment}, area, rows, target);
}

HEADRACE_CPU_CLONES void decode_column_area(FragmentView const& fragment, Area const& area,
                                            ColumnTarget* targets, std::int64_t first_row) {
  tiles::write_column_area(PageDecoder{fragment}, area, targets, first_row);
}

HEADRACE_CPU_CLONES void index_page_range(FragmentView const& fragment, int begin, int end) {
  for (int page = begin; page < end; ++page) index_and_expand<Solo>(fragment, page);
}

}  // namespace

void index_pages(FragmentView const& fragment, ThreadPool& pool) {
  constexpr int pages_at_once = 16;
  pool.parallel_for(ceil_div(fragment.page_count, pages_at_once), [&](std::int64_t i) {
    auto const begin = static_cast<int>(i) * pages_at_once;
    index_page_range(fragment, begin, std::min(fragment.page_count, begin + pages_at_once));
  });
}

void write_matrix(FragmentView const& fragment, RowRange rows, MatrixTarget target,
                  ThreadPool& pool) {
  // Whole rows where they are contiguous; else one column, whose dictionary then stays in cache.
  auto const widest = target.row_stride == 1 ? 1 : 16 * tiles::strip_columns;
  tiles::for_areas(target.columns, tiles_of(rows), widest, pool,
                   [&](Area const& area) { decode_matrix_area(fragment, area, rows, target); });
}

void write_columns(FragmentView const& fragment, ColumnTarget* targets, std::int64_t first_row,
                   ThreadPool& pool) {
  tiles::for_areas(
      fragment.columns, tiles_of({.begin = 0, .end = fragment.rows}), 1, pool,
      [&](Area const& area) { decode_column_area(fragment, area, targets, first_row); });
}

}  // namespace headrace::pq::cpu
