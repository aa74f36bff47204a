#pragma once

// Rows whose values follow from their ids, on the device that HEADRACE_TEST_DEVICE names.

#include <arrow/api.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "headrace/headrace.hpp"

namespace headrace {

inline constexpr std::int64_t mebibyte = 1 << 20;

inline ColumnNames numbers() { return {"id", "third", "odd"}; }
inline ColumnNames all_columns() { return {"id", "third", "odd", "name"}; }

inline Dataset numbered_rows(std::int64_t rows) {
  arrow::Int64Builder ids;
  arrow::DoubleBuilder thirds;
  arrow::BooleanBuilder odd;
  arrow::LargeStringBuilder names;
  auto status = arrow::Status::OK();
  for (std::int64_t id = 0; id < rows; ++id) {
    status &= ids.Append(id);
    status &= id % 3 == 0 ? thirds.Append(static_cast<double>(id) / 3) : thirds.AppendNull();
    status &= odd.Append(id % 2 == 1);
    status &= names.Append(std::to_string(id));
  }
  EXPECT_TRUE(status.ok());
  return scan_frame(*arrow::Table::Make(
      arrow::schema({arrow::field("id", ids.type()), arrow::field("third", thirds.type()),
                     arrow::field("odd", odd.type()), arrow::field("name", names.type())}),
      {*ids.Finish(), *thirds.Finish(), *odd.Finish(), *names.Finish()}));
}

/// Of all columns. Returns the ids.
inline std::vector<std::int64_t> check_rows(Table const& table) {
  auto const batch = table.to_host().batch;
  arrow::Int64Array const ids{batch->column_data(0)};
  arrow::DoubleArray const thirds{batch->column_data(1)};
  arrow::BooleanArray const odd{batch->column_data(2)};
  arrow::LargeStringArray const names{batch->column_data(3)};
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < ids.length(); ++row) {
    auto const id = ids.Value(row);
    bool const right = thirds.IsValid(row) == (id % 3 == 0) &&
                       (id % 3 != 0 || thirds.Value(row) * 3 == static_cast<double>(id)) &&
                       odd.Value(row) == (id % 2 == 1) && names.Value(row) == std::to_string(id);
    wrong += right ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0);
  return {ids.raw_values(), ids.raw_values() + ids.length()};
}

inline bool counts_up(std::vector<std::int64_t> const& ids, std::int64_t rows) {
  std::int64_t next = 0;
  return std::ranges::all_of(ids, [&](auto id) { return id == next++; }) && next == rows;
}

/// Of the numbers, as float64.
inline void check_matrix(Tensor const& matrix) {
  auto const host = matrix.to_host();
  auto const* row = static_cast<double const*>(host.data.get());
  std::int64_t wrong = 0;
  for (std::int64_t id = 0; id < host.shape[0]; ++id, row += 3) {
    bool const right = row[0] == static_cast<double>(id) &&
                       (id % 3 == 0 ? row[1] * 3 == row[0] : std::isnan(row[1])) &&
                       row[2] == static_cast<double>(id % 2);
    wrong += right ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0);
}

class StoreTest : public testing::Test {
 protected:
  StoreTest() {
    char const* named = std::getenv("HEADRACE_TEST_DEVICE");
    plain.device = Device::named(named != nullptr ? named : "cpu");
    plain.threads = 3;
    plain.spill_dir = folder;
    tight = plain;
    tight.device_limit = 8 * mebibyte;
    tight.host_limit = 8 * mebibyte;
    tight.fragment_bytes = mebibyte;
  }

  void TearDown() override {
    auto const left = stored();
    EXPECT_EQ(left.gpu + left.host + left.disk, 0);
    EXPECT_TRUE(spill_files().empty());
    std::filesystem::remove(folder);
  }

  /// They have no names, but this process has them open.
  [[nodiscard]] std::vector<std::filesystem::path> spill_files() const {
    std::vector<std::filesystem::path> files;
    for (auto const& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      std::error_code closed;
      if (read_symlink(entry, closed).parent_path() == folder) files.push_back(entry);
    }
    return files;
  }

  [[nodiscard]] std::int64_t at_home() const {
    return plain.device.is_cuda() ? stored().gpu : stored().host;
  }

  std::string folder = canonical(std::filesystem::temp_directory_path()) /
                       ("headrace-store-test-" + std::to_string(getpid()));
  Options plain;
  Options tight;
};

}  // namespace headrace
