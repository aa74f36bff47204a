// The GPU's decompressors, run by one CPU thread, against Arrow's codecs.

#include <arrow/util/compression.h>
#include <arrow/util/crc32.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "sources/parquet/codec/crc32.hpp"
#include "sources/parquet/codec/decompress.hpp"

namespace headrace::pq {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Noise, skewed bytes, runs and repeats, in proportions that differ from call to call.
Bytes sample(std::size_t size, std::mt19937& random) {
  auto const longest = std::size_t{2} << (random() % 14);
  auto const kinds = random() % 31 + 1;
  auto const spread = 1U << (random() % 9);
  Bytes bytes;
  while (bytes.size() < size) {
    auto const kind = random() % 5;
    if (((kinds | (bytes.empty() ? 1 : 0)) >> kind & 1) == 0) continue;
    auto const reach = std::min<std::size_t>(bytes.size(), kind == 3 ? 12 : size);
    auto const distance = 1 + random() % std::max<std::size_t>(reach, 1);
    auto const constant = random();
    for (auto left = 1 + random() % longest; left > 0; --left) {
      if (kind >= 3 && reach > 0) {
        bytes.push_back(bytes[bytes.size() - distance]);
      } else {
        bytes.push_back(kind == 2 ? constant
                                  : random() % (kind == 0 ? 256 : 1 + random() % spread));
      }
    }
  }
  bytes.resize(size);
  return bytes;
}

/// Both buffers have exactly the padding that the GPU's have, for the sanitizer to watch.
std::optional<Bytes> our_decompress(Codec codec, Bytes const& stored, std::size_t size) {
  Bytes input(stored.size() + load_padding);
  std::ranges::copy(stored, input.begin());
  Bytes output(size + load_padding, 0xAA);
  auto const stage = std::make_unique<CopyStage>();
  auto const tables = std::make_unique<zstd::Tables>();
  bool const sound = decompress<Solo>(
      codec, {.bytes = input.data(), .size = static_cast<std::uint32_t>(stored.size())},
      output.data(), size, *stage, tables.get());
  EXPECT_EQ(Bytes(output.end() - load_padding, output.end()), Bytes(load_padding, 0xAA));
  output.resize(size);
  return sound ? std::optional{output} : std::nullopt;
}

struct Format {
  Codec ours;
  arrow::Compression::type arrows;
  int level = arrow::util::kUseDefaultCompressionLevel;
};

class Decompress : public testing::TestWithParam<Format> {
 protected:
  Bytes compress(Bytes const& bytes) {
    Bytes stored(codec_->MaxCompressedLen(std::ssize(bytes), bytes.data()));
    stored.resize(
        *codec_->Compress(std::ssize(bytes), bytes.data(), std::ssize(stored), stored.data()));
    return stored;
  }

  std::optional<Bytes> arrow_decompress(Bytes const& stored, std::size_t size) {
    Bytes bytes(size);
    auto const got =
        codec_->Decompress(std::ssize(stored), stored.data(), std::ssize(bytes), bytes.data());
    return got.ok() && *got == std::ssize(bytes) ? std::optional{bytes} : std::nullopt;
  }

 private:
  std::unique_ptr<arrow::util::Codec> codec_ =
      *arrow::util::Codec::Create(GetParam().arrows, GetParam().level);
};

TEST_P(Decompress, RestoresWhatArrowCompressed) {
  std::mt19937 random{1};
  for (int trial = 0; trial < 400; ++trial) {
    auto const bytes = sample(1 + random() % (std::size_t{8} << (trial % 17)), random);
    auto const stored = compress(bytes);
    ASSERT_TRUE(our_decompress(GetParam().ours, stored, bytes.size()) == bytes) << trial;
    ASSERT_FALSE(our_decompress(GetParam().ours, stored, bytes.size() + 1)) << trial;
    ASSERT_FALSE(our_decompress(GetParam().ours, stored, bytes.size() - 1)) << trial;
  }
}

TEST_P(Decompress, RefusesDamageOrAgreesWithArrow) {
  std::mt19937 random{2};
  int refused = 0;
  for (int trial = 0; trial < 200; ++trial) {
    auto const bytes = sample(1 + random() % 6000, random);
    auto const sound = compress(bytes);
    for (int damage = 0; damage < 100; ++damage) {
      auto stored = sound;
      auto const reach = damage % 2 == 0 ? std::min<std::size_t>(stored.size(), 80) : stored.size();
      stored[random() % reach] ^= damage % 3 == 0 ? random() : 1 << (random() % 8);
      if (damage % 10 == 0) stored.resize(1 + random() % stored.size());
      auto const ours = our_decompress(GetParam().ours, stored, bytes.size());
      auto const theirs = arrow_decompress(stored, bytes.size());
      refused += ours ? 0 : 1;
      ASSERT_TRUE(!ours || !theirs || ours == theirs) << trial << ' ' << damage;
    }
  }
  EXPECT_GT(refused, 2000);
}

INSTANTIATE_TEST_SUITE_P(Codecs, Decompress,
                         testing::Values(Format{Codec::snappy, arrow::Compression::SNAPPY},
                                         Format{Codec::lz4, arrow::Compression::LZ4},
                                         Format{Codec::lz4, arrow::Compression::LZ4, 9},
                                         Format{Codec::zstd, arrow::Compression::ZSTD, -3},
                                         Format{Codec::zstd, arrow::Compression::ZSTD, 1},
                                         Format{Codec::zstd, arrow::Compression::ZSTD, 6},
                                         Format{Codec::zstd, arrow::Compression::ZSTD, 17}));

TEST(Zstd, ChecksFrameChecksumsAndPassesSkippableFrames) {
  auto const arrows = *arrow::util::Codec::Create(arrow::Compression::ZSTD);
  std::mt19937 random{3};
  for (std::uint32_t size = 1; size < 100; ++size) {
    auto bytes = sample(size + load_padding, random);
    auto const hash = xxh64(bytes.data(), size);
    bytes.resize(size);
    Bytes stored{0x50, 0x2A, 0x4D, 0x18, 1, 0, 0, 0, 7, 0x28, 0xB5, 0x2F, 0xFD, 0x24};
    for (auto const byte : {size, size << 3 | 1, size >> 5, 0U}) stored.push_back(byte);
    stored.insert(stored.end(), bytes.begin(), bytes.end());
    for (int shift = 0; shift < 32; shift += 8) stored.push_back(hash >> shift);

    Bytes restored(size);
    ASSERT_TRUE(arrows->Decompress(std::ssize(stored), stored.data(), size, restored.data()).ok());
    ASSERT_TRUE(our_decompress(Codec::zstd, stored, size) == bytes);
    stored.back() ^= 1;
    ASSERT_FALSE(our_decompress(Codec::zstd, stored, size));
  }
}

TEST(Crc32, SharesAddUpToArrows) {
  std::mt19937 random{4};
  for (std::uint32_t const size : {0, 1, 3, 4, 127, 128, 129, 70'001}) {
    auto const bytes = sample(size + 1, random);
    std::uint32_t crc = 0;
    for (std::uint32_t part = 0; part < 32; ++part)
      crc ^= crc32_share(bytes.data(), size, part, 32);
    EXPECT_EQ(crc, arrow::internal::crc32(0, bytes.data(), size)) << size;
  }
}

}  // namespace
}  // namespace headrace::pq
