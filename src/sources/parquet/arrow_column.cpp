#include "sources/parquet/arrow_column.hpp"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/bit_run_reader.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/column_scanner.h>
#include <parquet/file_reader.h>

#include <cstring>
#include <utility>
#include <vector>

#include "core/status.hpp"
#include "core/text.hpp"
#include "table/conform.hpp"

namespace headrace::pq {
namespace {

std::unique_ptr<parquet::ParquetFileReader> open(FragmentPlan const& plan, File const& file) {
  return parquet::ParquetFileReader::Open(file.for_arrow(), reader_properties(),
                                          plan.footer->metadata);
}

class CountingPageReader final : public parquet::PageReader {
 public:
  CountingPageReader(std::unique_ptr<parquet::PageReader> pages, int& ordinal)
      : pages_{std::move(pages)}, ordinal_{&ordinal} {}

  std::shared_ptr<parquet::Page> NextPage() override {
    ++*ordinal_;
    return pages_->NextPage();
  }
  void set_max_page_header_size(std::uint32_t size) override {
    pages_->set_max_page_header_size(size);
  }

 private:
  std::unique_ptr<parquet::PageReader> pages_;
  int* ordinal_;
};

/// Returns how many levels there were.
std::int64_t scan_leaf(parquet::ColumnReader& reader) {
  constexpr int batch = 1024;
  std::vector<std::int16_t> definitions(batch);
  std::vector<std::int16_t> repetitions(batch);
  std::vector<parquet::ByteArray> values(batch);  // The largest of the value types.
  std::int64_t total = 0;
  for (std::int64_t levels = 1; levels > 0 && reader.HasNext(); total += levels) {
    std::int64_t valid = 0;
    levels =
        parquet::ScanAllValues(batch, definitions.data(), repetitions.data(),
                               reinterpret_cast<std::uint8_t*>(values.data()), &valid, &reader);
  }
  return total;
}

/// Arrow's errors do not say which page, so the column is read again, counting them.
[[noreturn]] void fail_at_page(FragmentPlan const& plan, int column, File const& file,
                               std::string const& cause) {
  file.check_unchanged();
  auto const reader = open(plan, file);
  auto const group = reader->RowGroup(plan.row_group);
  for (auto const leaf : plan.chunks[column].column->leaves) {
    int ordinal = -1;
    try {
      auto const values = parquet::ColumnReader::Make(
          plan.footer->metadata->schema()->Column(leaf),
          std::make_unique<CountingPageReader>(group->GetColumnPageReader(leaf), ordinal));
      if (scan_leaf(*values) == group->metadata()->ColumnChunk(leaf)->num_values()) continue;
    } catch (std::exception const&) {
      if (ordinal < 0) break;
    }
    plan.place(column).fail(ordinal, "the page is damaged: " + cause);
  }
  plan.place(column).fail(cause);
}

/// In batches, since one array of a nested column cannot hold more than 2 GiB of strings.
arrow::ArrayVector read_batches(FragmentPlan const& plan, int column, File const& file) {
  constexpr std::int64_t most_rows = 1 << 20;
  constexpr std::int64_t batch_bytes = 64 << 20;
  auto const& chunk = plan.chunks[column];
  auto properties = arrow_reader_properties();
  auto const rows = plan.rows / (1 + chunk.decoded_bytes / batch_bytes);
  properties.set_batch_size(std::clamp<std::int64_t>(rows, 1, most_rows));
  auto const reader = unwrap(
      parquet::arrow::FileReader::Make(arrow::default_memory_pool(), open(plan, file), properties));
  auto const batches = unwrap(reader->GetRecordBatchReader({plan.row_group}, chunk.column->leaves));

  arrow::ArrayVector arrays;
  std::int64_t rows_read = 0;
  while (auto const batch = unwrap(batches->Next())) {
    arrays.push_back(batch->column(0));
    // Arrow trusts dictionary indices and offsets that a damaged file may have made wild.
    if (arrow::is_dictionary(arrays.back()->type_id())) check(arrays.back()->ValidateFull());
    rows_read += batch->num_rows();
  }
  if (rows_read != plan.rows) {
    throw DataError{text("the column has ", rows_read, " rows, its row group ", plan.rows)};
  }
  return arrays;
}

arrow::ArrayVector read_as(FragmentPlan const& plan, int column, File const& file,
                           std::shared_ptr<arrow::DataType> const& type) {
  arrow::ArrayVector arrays;
  if (auto const& constant = plan.chunks[column].constant) {
    auto const value = conform(unwrap(arrow::MakeArrayFromScalar(*constant, 1)), type);
    return {unwrap(arrow::MakeArrayFromScalar(*unwrap(value->GetScalar(0)), plan.rows))};
  }
  try {
    arrays = read_batches(plan, column, file);
  } catch (OutOfMemoryError const&) {
    throw;
  } catch (std::exception const& error) {
    fail_at_page(plan, column, file, error.what());
  }
  try {
    return conform_all(std::move(arrays), type);
  } catch (RowError const& error) {
    plan.place(column).fail(text("in its row ", error.row, ", ", error.what()));
  } catch (DataError const& error) {
    plan.place(column).fail(error.what());
  }
}

/// The type whose Arrow layout is that of the kind's plain encoding.
std::shared_ptr<arrow::DataType> page_type(ChunkPlan const& chunk) {
  auto const& type = chunk.constant ? chunk.constant->type : chunk.column->field->type();
  if (chunk.kind == ValueKind::float64) return arrow::float64();
  return arrow::is_integer(type->id()) && type->bit_width() < 32 ? arrow::int32() : type;
}

void write_plain_page(arrow::ArrayData const& array, Page const& page) {
  auto const* validity = array.GetValues<std::uint8_t>(0, 0);
  auto const* values = array.GetValues<std::uint8_t>(1, 0);
  auto* to = page.data;
  if (page.levels == Levels::bit_packed) {
    if (validity == nullptr) {
      std::memset(to, 0xFF, ceil_div(page.count, 8));
    } else {
      arrow::internal::CopyBitmap(validity, array.offset, array.length, to, 0);
    }
    to += ceil_div(page.count, 8);
  }
  std::int64_t const width = array.type->bit_width() / 8;
  std::int64_t written = 0;
  arrow::internal::VisitSetBitRunsVoid(
      validity, array.offset, array.length, [&](std::int64_t first, std::int64_t count) {
        if (width == 0) {
          arrow::internal::CopyBitmap(values, array.offset + first, count, to, written);
        } else {
          std::memcpy(to + written * width, values + (array.offset + first) * width, count * width);
        }
        written += count;
      });
}

}  // namespace

std::shared_ptr<arrow::ArrayData> read_array(FragmentPlan const& plan, int column,
                                             File const& file) {
  auto const& type = plan.schema->field(column)->type();
  if (plan.chunks[column].path == Path::absent) {
    return compact({unwrap(arrow::MakeArrayOfNull(type, plan.rows))});
  }
  return compact(read_as(plan, column, file, type));
}

PageSet read_as_pages(FragmentPlan const& plan, int column, File const& file,
                      Allocator& allocator) {
  // One GPU thread indexes a page.
  constexpr std::int64_t page_rows = 1 << 15;
  auto const& chunk = plan.chunks[column];
  arrow::ArrayDataVector slices;
  PageSet set;
  std::int64_t row = 0;
  for (auto const& array : read_as(plan, column, file, page_type(chunk))) {
    for (std::int64_t first = 0; first < array->length(); first += page_rows) {
      auto const& slice = *slices.emplace_back(array->data()->Slice(first, page_rows));
      auto const valid = slice.length - slice.GetNullCount();
      auto& page = set.pages.emplace_back();
      page.first_row = std::exchange(row, row + slice.length);
      page.count = static_cast<std::int32_t>(slice.length);
      page.column = column;
      page.levels = chunk.nullable ? Levels::bit_packed : Levels::none;
      page.size = (chunk.nullable ? arrow::bit_util::BytesForBits(slice.length) : 0) +
                  arrow::bit_util::BytesForBits(valid * stored_bits(chunk.kind));
    }
  }
  set.set_data(allocator.host_scratch(set.data_bytes()));
  for (std::size_t i = 0; i < slices.size(); ++i) write_plain_page(*slices[i], set.pages[i]);
  return set;
}

}  // namespace headrace::pq
