// Threads that share datasets and results, under tiny budgets, while things fail.

#include <fcntl.h>

#include <atomic>
#include <cerrno>
#include <fstream>
#include <mutex>
#include <optional>
#include <random>
#include <thread>

#include "faults.hpp"
#include "fixture.hpp"

namespace headrace {
namespace {

constexpr std::int64_t rows = 100'003;

struct Trouble {
  char const* name = "";
  Faults::Rates rates;
  std::optional<std::int64_t> disk;
  bool damages = false;
};

template <class T>
class Slots {
 public:
  std::optional<T> get(std::size_t i) {
    std::scoped_lock const lock{mutex_};
    return items_[i % items_.size()];
  }

  void set(std::size_t i, std::optional<T> item) {
    std::scoped_lock const lock{mutex_};
    std::swap(items_[i % items_.size()], item);
  }

  static constexpr std::size_t count = 4;

 private:
  std::mutex mutex_;
  std::array<std::optional<T>, count> items_;
};

// NOLINTNEXTLINE(misc-multiple-inheritance): as GoogleTest has it.
class Stress : public StoreTest, public testing::WithParamInterface<Trouble> {
 protected:
  void work(std::uint64_t seed) {
    std::mt19937_64 random{seed};
    for (int step = 0; step < 20; ++step) {
      auto options = tight;
      options.device_limit = (2 + random() % 24) * mebibyte;
      options.host_limit = (2 + random() % 24) * mebibyte;
      options.disk_limit = GetParam().disk;
      try {
        if (step == 0 && damaged) check_rows(damaged->to_table(all_columns(), options));
        take_step(random, options);
        ++done;
      } catch (SpillError const& error) {
        EXPECT_NE(std::string{error.what()}.find(folder), std::string::npos) << error.what();
        ++refused;
      } catch (OutOfMemoryError const& error) {
        EXPECT_NE(GetParam().rates.allocations, 0) << error.what();
      }
    }
  }

  void take_step(std::mt19937_64& random, Options const& options) {
    auto const slot = random();
    auto const kept = datasets.get(slot);
    auto const data = kept.value_or(origin);
    switch (kept ? random() % 8 : 0) {
      case 0:
        return datasets.set(slot, data.persist(all_columns(), options));
      case 1:
        return matrices.set(slot, {{data.to_matrix(numbers(), float64, options), options}});
      case 2:
        return tables.set(slot, {{data.to_table(all_columns(), options), options}});
      case 3:
        return shuffle(data, random(), options);
      case 4:
        if (GetParam().damages) damage(random);
        return make_room({}, random() % 2 == 0 ? options : on_the_cpu(options));
      case 5:
        return datasets.set(slot, {});
      default:
        return check_slot(slot, options);
    }
  }

  static Options on_the_cpu(Options options) {
    options.device = {};
    return options;
  }

  static void shuffle(Dataset const& data, std::uint64_t seed, Options const& options) {
    BatchSpec spec;
    spec.batch_size = 9000;
    spec.shuffle = true;
    spec.seed = seed;
    Batches batches{{{.data = data, .columns = all_columns()}}, spec, options};
    std::vector<std::int64_t> ids;
    while (auto const step = batches.next()) {
      std::ranges::copy(check_rows(std::get<Table>(step->front())), std::back_inserter(ids));
      if (seed % 4 == 0) return;
    }
    std::ranges::sort(ids);
    EXPECT_TRUE(counts_up(ids, rows));
  }

  void check_slot(std::size_t slot, Options const& options) {
    if (auto const data = datasets.get(slot)) {
      EXPECT_TRUE(counts_up(check_rows(data->to_table(all_columns(), options)), rows));
    }
    if (auto const matrix = matrices.get(slot)) check_matrix(matrix->lend());
    if (auto const table = tables.get(slot)) {
      EXPECT_TRUE(counts_up(check_rows(slot % 3 == 0 ? table->to_host() : table->lend()), rows));
    }
  }

  /// A descriptor's number may be reused at any time, so the open file is checked again.
  void damage(std::mt19937_64& random) const {
    for (auto const& path : spill_files()) {
      auto const file = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK);
      if (file < 0) continue;
      std::error_code closed;
      auto const name =
          std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file), closed);
      if (auto const size = name.parent_path() == folder ? lseek(file, 0, SEEK_END) : 0; size > 0) {
        EXPECT_EQ(pwrite(file, "damage", 6, static_cast<off_t>(random() % size)), 6);
      }
      close(file);
    }
  }

  /// Damage at random may fall only on bytes that nobody reads again.
  void damage_one_for_certain() {
    damaged = origin.persist(all_columns(), plain);
    make_room({}, plain);
    make_room({}, on_the_cpu(plain));
    std::fstream{spill_files().at(0)} << "damage";
  }

  std::optional<Dataset> damaged;
  Dataset origin = numbered_rows(rows);
  Slots<Dataset> datasets;
  Slots<ParkedTensor> matrices;
  Slots<ParkedTable> tables;
  std::atomic<int> done = 0;
  std::atomic<int> refused = 0;
};

TEST_P(Stress, WorksOrRefusesAndLosesNothing) {
  constexpr int threads = 6;
  auto const& trouble = GetParam();
  if (trouble.damages) damage_one_for_certain();
  {
    Faults const faults{trouble.rates, 1};
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int i = 0; i < threads; ++i) workers.emplace_back([this, i] { work(i); });
  }
  damaged.reset();
  EXPECT_GT(done, 20);
  EXPECT_EQ(Faults::injected() > 0, trouble.rates.allocations + trouble.rates.writes > 0);
  EXPECT_EQ(refused > 0, trouble.rates.writes > 0 || trouble.disk || trouble.damages);

  for (std::size_t slot = 0; slot < Slots<Dataset>::count; ++slot) {
    if (!trouble.damages) check_slot(slot, plain);
    datasets.set(slot, {});
    matrices.set(slot, {});
    tables.set(slot, {});
  }
}

INSTANTIATE_TEST_SUITE_P(
    Troubles, Stress,
    testing::Values(Trouble{"none", {}, {}, false},
                    Trouble{"allocations", {.allocations = 12}, {}, false},
                    Trouble{"writes", {.writes = 4, .write_error = EIO}, {}, false},
                    Trouble{"full_disk", {.writes = 2, .write_error = ENOSPC}, {}, false},
                    Trouble{"disk_limit", {}, 8 * mebibyte, false}, Trouble{"damage", {}, {}, true},
                    Trouble{"all", {30, 8, EIO}, 12 * mebibyte, false}),
    [](auto const& trouble) { return trouble.param.name; });

}  // namespace
}  // namespace headrace
