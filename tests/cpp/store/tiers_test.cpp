// What moves, where to, and what stays.

#include <cerrno>
#include <optional>

#include "faults.hpp"
#include "fixture.hpp"
#include "pipeline/loader.hpp"

namespace headrace {
namespace {

constexpr std::int64_t rows = 1'000'000;

class Tiering : public StoreTest {
 protected:
  void scan(Dataset const& kept, int times) const {
    for (int i = 0; i < times; ++i) check_matrix(kept.to_matrix(numbers(), float64, tight));
  }

  Dataset origin = numbered_rows(rows);
};

TEST_F(Tiering, RepeatedScansKeepWhatFitsAndWriteNothing) {
  auto const kept = origin.persist(numbers(), tight);
  auto const before = stored();
  EXPECT_GT(at_home(), 0);
  EXPECT_LE(std::max(before.gpu, before.host), 8 * mebibyte);
  EXPECT_GT(before.disk, 0);

  Faults const any_write_fails{{.writes = 1, .write_error = EIO}, 0};
  scan(kept, 3);
  EXPECT_EQ(Faults::injected(), 0);
  EXPECT_GE(stored().gpu + stored().host, before.gpu + before.host);
}

TEST_F(Tiering, DatasetsThatTakeTurnsStayAndAForgottenOneGivesWay) {
  std::optional first = origin.persist(numbers(), tight);
  auto const second = origin.persist(numbers(), tight);
  auto const on_disk = stored().disk;
  for (int turn = 0; turn < 3; ++turn) {
    scan(*first, 1);
    scan(second, 2);
  }
  EXPECT_EQ(stored().disk, on_disk);

  scan(second, 6);
  EXPECT_GT(stored().disk, on_disk);
  first.reset();
  EXPECT_GT(at_home(), 0);
}

TEST_F(Tiering, WhatWasMovedComesBackOnUse) {
  auto const kept = origin.persist(numbers(), plain);
  auto const whole = at_home();
  make_room({}, plain);
  EXPECT_EQ(at_home(), 0);
  check_matrix(kept.to_matrix(numbers(), float64, plain));
  EXPECT_EQ(at_home(), whole);
}

TEST_F(Tiering, AFailedAllocationMovesWhatIsIdle) {
  auto const kept = origin.persist(numbers(), plain);
  {
    Faults const faults{{.allocations = 1}, 0};
    EXPECT_THROW(Allocator{plain.device}.scratch(64 * mebibyte), OutOfMemoryError);
  }
  EXPECT_EQ(at_home(), 0);
  check_matrix(kept.to_matrix(numbers(), float64, plain));
}

TEST_F(Tiering, ALentResultStaysUntilItIsLetGo) {
  ParkedTensor const parked{origin.to_matrix(numbers(), float64, plain), plain};
  auto const moved = [] { return stored().host + stored().disk > 0; };
  for (int round = 0; round < 2; ++round) {
    std::optional lent = parked.lend();
    make_room({}, plain);
    EXPECT_FALSE(moved());
    EXPECT_EQ(parked.lend().data, lent->data);
    lent.reset();
    make_room({}, plain);
    EXPECT_TRUE(moved());
    check_matrix(parked.to_host());
  }
}

TEST_F(Tiering, AFailedWriteLosesNothingAndNamesTheFolder) {
  auto on_host = plain;
  on_host.device = {};
  auto const kept = origin.persist(all_columns(), on_host);
  auto const before = stored().host;
  try {
    Faults const faults{{.writes = 1, .write_error = ENOSPC}, 0};
    make_room({}, on_host);
    ADD_FAILURE() << "nothing could be written";
  } catch (SpillError const& error) {
    EXPECT_NE(std::string{error.what()}.find(folder + " cannot be written (No space"),
              std::string::npos);
  }
  EXPECT_EQ(stored().host, before);
  EXPECT_EQ(stored().disk, 0);
  EXPECT_TRUE(counts_up(check_rows(kept.to_table(all_columns(), plain)), rows));
}

TEST_F(Tiering, PagesAreDroppedAndReadAgainEvenDuringAPass) {
  auto options = plain;
  options.fragment_bytes = mebibyte;
  headrace::Run run{options};
  auto const budget = run.budget();
  auto const plan = make_plan(origin.source(), origin.schema({"id"}), budget, run);
  KeptPieces kept{run.device(), 100 * mebibyte, *plan};
  auto const bytes_read_in_a_pass = [&](int drop_at) {
    auto const before = run.report().bytes_read;
    Loader loader{*plan, budget.window, &kept, [](std::int64_t) {}, run};
    std::int64_t all = 0;
    for (int i = 0; auto const piece = loader.next(); ++i) {
      std::int64_t first = -1;
      auto const ids = piece->decode(*origin.schema({"id"}), run).front();
      run.queue().read(&first, std::bit_cast<void*>(ids->buffers[1]->address()), sizeof first);
      EXPECT_EQ(first, std::exchange(all, all + piece->rows()));
      if (i == drop_at) make_room({}, plain);
    }
    EXPECT_EQ(all, rows);
    return run.report().bytes_read - before;
  };
  EXPECT_EQ(bytes_read_in_a_pass(-1), 8 * rows);
  EXPECT_EQ(bytes_read_in_a_pass(-1), 0);
  EXPECT_GT(bytes_read_in_a_pass(1), 4 * rows);
  EXPECT_EQ(stored().host + stored().disk, 0);
}

}  // namespace
}  // namespace headrace
