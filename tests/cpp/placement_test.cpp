#include "xgboost/placement.hpp"

#include <gtest/gtest.h>

#include <string>

#include "headrace/error.hpp"

namespace headrace::xgboost {
namespace {

constexpr std::int64_t gigabyte = 1'000'000'000;
constexpr MatrixSize size{.rows = 10'000'000,
                          .columns = 100,
                          .present = 1'000'000'000,
                          .fullest_row = 100,
                          .most_bins = 256};

Room room(std::int64_t memory, std::int64_t disk) {
  return {.device = {},
          .on_device = memory,
          .outside = [disk] { return disk; },
          .outside_name = [] { return "scratch"; }};
}

std::string refusal(MatrixSpec const& spec, Room const& there_is) {
  try {
    require_room_to_train(size, spec, there_is);
    place_matrix(size, spec, 0, there_is);
  } catch (OutOfMemoryError const& error) {
    return error.what();
  }
  return "";
}

TEST(Placement, IsInCoreWhileTrainingFitsBesideIt) {
  EXPECT_FALSE(place_matrix(size, {}, 0, room(3 * gigabyte, 0)).external);
  auto const placement = place_matrix(size, {}, 0, room(5 * gigabyte / 2, 3 * gigabyte));
  EXPECT_TRUE(placement.external);
  EXPECT_EQ(placement.device_bytes + placement.outside_bytes, matrix_bytes(size, {}));
}

TEST(Placement, GoesByTheValuesThatArePresent) {
  auto sparse = size;
  sparse.present /= 100;
  sparse.unlisted = size.present - sparse.present;
  EXPECT_FALSE(place_matrix(sparse, {}, 0, room(gigabyte + gigabyte / 2, 0)).external);
}

TEST(Placement, RefusesWithWhatIsNeededAndWhatThereIs) {
  EXPECT_NE(refusal({}, room(gigabyte / 10, 9 * gigabyte))
                .find("at least 293.3 MB to train on 10000000 rows, beside its matrix, and 100.0"),
            std::string::npos);
  EXPECT_NE(refusal({}, room(gigabyte, gigabyte))
                .find("2080.0 MB must go to scratch, which has room for 1000.0 MB"),
            std::string::npos);
}

TEST(Placement, LetsThoseWhoAskForInCoreTry) {
  MatrixSpec in_core;
  in_core.external_memory = false;
  EXPECT_EQ(refusal(in_core, room(gigabyte / 10, 0)), "");
}

}  // namespace
}  // namespace headrace::xgboost
