#include "sources/parquet/split.hpp"

#include <arrow/type.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <span>
#include <utility>

#include "sources/parquet/page_walker.hpp"

namespace headrace::pq {
namespace {

struct PageSpot {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  RowRange rows;
  std::int64_t decoded_bytes = 0;
  int ordinal = 0;
  bool needs_dictionary = false;
};

struct PageMap {
  PageSpot dictionary;  ///< Empty if there is none.
  std::vector<PageSpot> pages;
};

PageMap map_pages(FragmentPlan const& plan, Extent const& extent, File const& file) {
  PageMap map;
  PageWalker walker{plan, extent, file};
  while (auto const found = walker.next({}, extent.end())) {
    auto const& page = found->page;
    PageSpot const spot{.begin = found->header_offset,
                        .end = found->offset + page.stored_size,
                        .rows = {.begin = page.first_row, .end = page.first_row + page.count},
                        .decoded_bytes = page.size,
                        .ordinal = page.ordinal,
                        .needs_dictionary = page.values == Values::indices};
    if (page.values == Values::dictionary) {
      map.dictionary = spot;
    } else {
      map.pages.push_back(spot);
    }
  }
  return map;
}

std::int64_t parts_wanted(FragmentPlan const& whole, Budget const& budget) {
  // One thread reads a column of a fragment.
  constexpr std::int64_t longest_chunk = 32 << 20;
  auto const parts = std::max(ceil_div(whole.summary().working_bytes, budget.fragment),
                              1 + (whole.rows - 1) / budget.fragment_rows);
  // Finding an object's pages takes a request for each.
  if (whole.footer->stamp.store) return parts;
  std::int64_t longest = 0;
  for (auto const& extent : whole.extents) longest = std::max(longest, extent.size);
  return std::max(parts, longest / longest_chunk * 2);
}

/// A page that crosses a cut is read for both sides, and so is a dictionary. Parts are made long
/// enough that this adds less than their own bytes, unless it is little beside the budget.
std::int64_t fewest_rows_per_part(std::span<PageMap const> maps, std::int64_t rows,
                                  Budget const& budget) {
  double data_bytes = 1;
  double repeated_bytes = 0;
  for (auto const& map : maps) {
    std::int64_t largest = 0;
    for (auto const& page : map.pages) {
      data_bytes += static_cast<double>(page.decoded_bytes);
      largest = std::max(largest, page.decoded_bytes);
    }
    repeated_bytes += static_cast<double>(largest + map.dictionary.decoded_bytes);
  }
  if (4 * repeated_bytes <= static_cast<double>(budget.fragment)) return 0;
  return static_cast<std::int64_t>(std::min(repeated_bytes / data_bytes, 1.0) *
                                   static_cast<double>(rows));
}

void add_column(FragmentPlan& part, RowRange rows, int column, PageMap const& map) {
  auto const first = std::ranges::partition_point(
      map.pages, [&](auto& page) { return page.rows.end <= rows.begin; });
  auto const last = std::ranges::partition_point(
      map.pages, [&](auto& page) { return page.rows.begin < rows.end; });
  std::span const pages{first, last};
  auto& chunk = part.chunks[column];
  chunk.stored_bytes = chunk.decoded_bytes = 0;

  if (map.dictionary.end > 0 && std::ranges::any_of(pages, &PageSpot::needs_dictionary)) {
    auto const size = map.dictionary.end - map.dictionary.begin;
    part.extents.push_back({.column = column, .offset = map.dictionary.begin, .size = size});
    chunk.stored_bytes = size;
    chunk.decoded_bytes = map.dictionary.decoded_bytes;
  }
  part.extents.push_back({.column = column,
                          .first_ordinal = pages.front().ordinal,
                          .offset = pages.front().begin,
                          .size = pages.back().end - pages.front().begin,
                          .first_row = pages.front().rows.begin - rows.begin,
                          .rows = pages.back().rows.end - pages.front().rows.begin});
  chunk.stored_bytes += part.extents.back().size;
  for (auto const& page : pages) chunk.decoded_bytes += page.decoded_bytes;
}

}  // namespace

std::vector<FragmentPlan> split_row_group(FragmentPlan whole, Budget const& budget,
                                          ThreadPool& pool) {
  std::vector<FragmentPlan> parts;
  if (whole.rows == 0) return parts;
  auto const wanted = parts_wanted(whole, budget);
  auto const longest = budget.by_parts ? part_rows(*whole.footer, whole.row_group) : whole.rows;
  if ((wanted <= 1 && longest >= whole.rows) ||
      std::ranges::any_of(whole.chunks, &ChunkPlan::is_whole)) {
    parts.push_back(std::move(whole));
    return parts;
  }

  File const file{whole.footer->stamp};
  std::vector<PageMap> maps(whole.extents.size());
  pool.parallel_for(std::ssize(maps),
                    [&](std::int64_t i) { maps[i] = map_pages(whole, whole.extents[i], file); });
  auto const step =
      std::max({ceil_div(whole.rows, wanted), fewest_rows_per_part(maps, whole.rows, budget),
                std::int64_t{tile_rows}});
  for (RowRange rows; rows.end < whole.rows;) {
    rows = {.begin = rows.end,
            .end = std::min({whole.rows, rows.end + step, round_up(rows.end + 1, longest)})};
    auto& part = parts.emplace_back(whole);
    part.rows = rows.size();
    part.extents.clear();
    for (auto& chunk : part.chunks)
      chunk.decoded_bytes = chunk.decoded_bytes / whole.rows * part.rows;
    for (std::size_t i = 0; i < maps.size(); ++i) {
      add_column(part, rows, whole.extents[i].column, maps[i]);
    }
  }
  return parts;
}

std::int64_t part_rows(Footer const& footer, int row_group) {
  constexpr std::int64_t usual_rows = 1 << 20;
  auto const rows = footer.metadata->RowGroup(row_group)->num_rows();
  if (rows <= 2 * usual_rows || footer.stamp.store) return rows;
  arrow::FieldVector fields;
  for (auto const& column : footer.columns->all()) fields.push_back(column.field);
  arrow::Schema const all{fields};
  auto const plan = plan_row_group(footer, row_group, all, {});
  return std::ranges::any_of(plan.chunks, &ChunkPlan::is_whole) ? rows : usual_rows;
}

}  // namespace headrace::pq
