// The public API, and the page decoders under sanitizers.

#include <arrow/api.h>
#include <arrow/c/dlpack_abi.h>
#include <arrow/io/file.h>
#include <gtest/gtest.h>
#include <parquet/arrow/writer.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "headrace/headrace.hpp"

namespace headrace {
namespace {

constexpr int rows = 3000;

std::shared_ptr<arrow::Table> sample() {
  std::mt19937 random{1};
  arrow::LargeBinaryBuilder names;
  arrow::Int64Builder ids;
  arrow::FloatBuilder prices;
  arrow::BooleanBuilder sold;
  for (int row = 0; row < rows; ++row) {
    auto const name = std::to_string(row);
    EXPECT_TRUE((row % 8 != 0 ? names.AppendNull() : names.Append(name)).ok());
    EXPECT_TRUE(ids.Append(row / 20).ok());
    EXPECT_TRUE((row % 7 == 0 ? prices.AppendNull() : prices.Append(static_cast<float>(row))).ok());
    EXPECT_TRUE((random() % 40 == 0 ? sold.AppendNull() : sold.Append(random() % 9 == 0)).ok());
  }
  return arrow::Table::Make(
      arrow::schema(
          {arrow::field("name", arrow::large_binary()), arrow::field("id", arrow::int64(), false),
           arrow::field("price", arrow::float32()), arrow::field("sold", arrow::boolean())}),
      {*names.Finish(), *ids.Finish(), *prices.Finish(), *sold.Finish()});
}

class ParquetFile : public testing::TestWithParam<parquet::ParquetDataPageVersion> {
 protected:
  void SetUp() override {
    auto const properties = parquet::WriterProperties::Builder{}
                                .data_page_version(GetParam())
                                ->max_rows_per_page(300)
                                ->dictionary_pagesize_limit(1500)
                                ->disable_dictionary("id")
                                ->encoding("id", parquet::Encoding::DELTA_BINARY_PACKED)
                                ->build();
    auto const file = *arrow::io::FileOutputStream::Open(path());
    ASSERT_TRUE(
        parquet::arrow::WriteTable(*sample(), arrow::default_memory_pool(), file, 2000, properties)
            .ok());
    ASSERT_TRUE(file->Close().ok());
  }

  void TearDown() override { std::filesystem::remove(path()); }

  static std::string path() {
    return testing::TempDir() + "headrace-" + std::to_string(getpid()) + ".parquet";
  }

  static void flip(std::int64_t offset, unsigned bits) {
    std::fstream file{path(), std::ios::in | std::ios::out | std::ios::binary};
    auto const byte = static_cast<unsigned>(file.seekg(offset).get());
    file.seekp(offset).put(static_cast<char>(byte ^ bits));
  }
};

TEST_P(ParquetFile, LoadsAsATable) {
  auto const data = scan({path()});
  Report report;
  Options options;
  options.report = &report;
  auto const table = data.to_table(data.column_names(), options);
  EXPECT_TRUE((*arrow::Table::FromRecordBatches({table.batch}))->Equals(*sample()));
  ASSERT_EQ(report.routes.size(), 1U);
  EXPECT_EQ(report.routes[0].name, "CPU decode");
}

TEST_P(ParquetFile, LendsAMatrixThatOutlivesItsTensor) {
  auto* const loan = to_dlpack(scan({path()}).to_matrix({"price", "id"}, float64, {}));
  auto const* values = static_cast<double const*>(loan->dl_tensor.data);
  EXPECT_EQ(loan->dl_tensor.shape[0], rows);
  EXPECT_TRUE(std::isnan(values[0]));
  EXPECT_EQ(values[2 * rows - 2], rows - 1);
  EXPECT_EQ(values[2 * rows - 1], (rows - 1) / 20);
  loan->deleter(loan);
}

TEST_P(ParquetFile, FiltersAndShufflesWholeRows) {
  namespace compute = arrow::compute;
  auto const whole = scan({path()});
  auto const data =
      scan({path()}).filter(compute::less(compute::field_ref("id"), compute::literal(110)));
  BatchSpec spec;
  spec.batch_size = 77;
  spec.shuffle = true;
  spec.window = 500;
  arrow::Int64Builder numbers;
  for (int row = 0; row < 2200; ++row) ASSERT_TRUE(numbers.Append(row).ok());
  auto const row_numbers = std::make_shared<arrow::ChunkedArray>(*numbers.Finish());
  Batches batches{{{.data = data, .columns = data.column_names()},
                   {.data = scan_frame({{"row", row_numbers}}, 2200),
                    .columns = {"row"},
                    .shape = BatchOutput::Shape::vector}},
                  spec,
                  {}};
  auto const table = whole.to_table(whole.column_names(), {});
  std::int64_t seen = 0;
  while (auto const step = batches.next()) {
    auto const& chosen = std::get<Tensor>(step->back());
    std::span const which{static_cast<std::int64_t const*>(chosen.data.get()),
                          static_cast<std::size_t>(chosen.shape[0])};
    EXPECT_TRUE(std::get<Table>(step->front()).batch->Equals(*table.take(which).batch));
    seen += chosen.shape[0];
  }
  EXPECT_EQ(seen, 2200);
}

TEST_P(ParquetFile, SurvivesDamageToItsPages) {
  constexpr int page_bytes = 12'000;
  ASSERT_GT(std::filesystem::file_size(path()), page_bytes + 2000);
  std::mt19937 random{2};
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    auto const offset = static_cast<std::int64_t>(4 + random() % page_bytes);
    auto const bits = static_cast<unsigned>(1 + random() % 255);
    flip(offset, bits);
    Options options;
    options.threads = 2;
    if (trial % 2 == 0) options.fragment_bytes = 1;
    try {
      auto const data = scan({path()});
      EXPECT_TRUE(data.to_table(data.column_names(), options).batch->ValidateFull().ok());
    } catch (DataError const& error) {
      EXPECT_NE(std::string{error.what()}.find(", page "), std::string::npos) << error.what();
      ++refused;
    }
    flip(offset, bits);
  }
  EXPECT_GT(refused, 100);
}

INSTANTIATE_TEST_SUITE_P(PageVersions, ParquetFile,
                         testing::Values(parquet::ParquetDataPageVersion::V1,
                                         parquet::ParquetDataPageVersion::V2));

}  // namespace
}  // namespace headrace
