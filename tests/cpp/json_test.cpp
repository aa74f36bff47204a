// Fuzzes the splitter and the parser, under sanitizers.

#include <arrow/record_batch.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

#include "headrace/headrace.hpp"

namespace headrace {
namespace {

using Random = std::mt19937;

std::string random_value(Random& random, int depth);

std::string random_object(Random& random, int depth) {
  constexpr std::array keys{R"("id":)", R"("a rather long key" : )", R"("\u0061":)", R"("a":)"};
  std::string text = "{";
  for (auto count = random() % 4; count > 0; --count) {
    text += keys[random() % keys.size()] + random_value(random, depth + 1) + (count > 1 ? "," : "");
  }
  return text + "}";
}

std::string random_value(Random& random, int depth) {
  constexpr std::array scalars{
      "null", "true",        "-1",         "2.5e1",       "99999999999999999999",
      "NaN",  R"("},{\"a")", R"("\\\\]")", R"("\ud83d")", R"("é}{")"};
  auto const choice = random() % (depth < 3 ? 4 : 1);
  if (choice == 0) return scalars[random() % scalars.size()];
  if (choice == 1) return random_object(random, depth);
  std::string text = "[";
  for (auto count = random() % 4; count > 0; --count) {
    text +=
        (choice == 2 ? random_object : random_value)(random, depth + 1) + (count > 1 ? "," : "");
  }
  return text + "]";
}

std::string random_file(Random& random) {
  constexpr std::array<std::array<char const*, 3>, 4> framings{
      {{"[", ",", "]"}, {"[\n ", " ,\n", "\n]\n"}, {"", "\n", "\n"}, {"", "", ""}}};
  auto const [opening, between, closing] = framings[random() % framings.size()];
  std::string text = opening;
  for (auto count = random() % 12; count > 0; --count) {
    text += random_object(random, 0) + (count > 1 ? between : "");
  }
  text += closing;
  constexpr std::string_view damage = "\"\\{}[],:\n 1n\xFF";
  for (auto edits = random() % 3; edits > 0 && !text.empty(); --edits) {
    text.replace(random() % text.size(), random() % 3, random() % 2,
                 damage[random() % damage.size()]);
  }
  return text;
}

/// The table, or the error.
std::string outcome(std::string const& path, std::int64_t block, bool skip) try {
  Options options;
  options.fragment_bytes = block;
  options.threads = 2;
  ScanSpec spec;
  spec.json.skip_bad_records = skip;
  LazyScan const files{{path}, options, spec};
  auto const table = files.to_table(std::nullopt, options);
  EXPECT_TRUE(table.batch->ValidateFull().ok());
  auto const skipped = files.dataset().skipped();
  return "rows " + std::to_string(table.num_rows()) + table.batch->ToString() + skipped.first +
         std::to_string(skipped.records);
} catch (DataError const& error) {
  // An escape is checked as it is decoded, which may be before a later record is, or after.
  return std::string{error.what()}.find("not an escape") == std::string::npos ? error.what() : "";
}

TEST(Json, AnyBlockSizeGivesTheSameTableOrError) {
  auto const path = std::filesystem::temp_directory_path() /
                    ("headrace-fuzz-" + std::to_string(getpid()) + ".json");
  auto const* const wanted = std::getenv("HEADRACE_FUZZ_FILES");
  auto const files = wanted != nullptr ? std::stoi(wanted) : 400;
  int tables = 0;
  for (int seed = 0; seed < files; ++seed) {
    Random random(seed);
    auto const text = random_file(random);
    std::ofstream{path} << text;
    bool const skip = random() % 2 == 0;
    auto const whole = outcome(path, 1 << 20, skip);
    auto const in_blocks = outcome(path, 1 + random() % (seed % 2 == 0 ? 8 : 100), skip);
    if (whole.empty() || in_blocks.empty()) {
      ASSERT_FALSE(whole.starts_with("rows") || in_blocks.starts_with("rows")) << text;
    } else {
      ASSERT_EQ(whole, in_blocks) << text;
    }
    tables += static_cast<int>(whole.starts_with("rows"));
  }
  std::filesystem::remove(path);
  EXPECT_GT(tables, files / 4);
  EXPECT_LT(tables, files * 9 / 10);
}

}  // namespace
}  // namespace headrace
