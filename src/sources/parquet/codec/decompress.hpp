#pragma once

#include "sources/parquet/codec/lz4.hpp"
#include "sources/parquet/codec/snappy.hpp"
#include "sources/parquet/codec/zstd/frame.hpp"
#include "sources/parquet/decode/page.hpp"

namespace headrace::pq {

/// True if the input is sound and fills `to` exactly. Only Zstandard needs the tables.
template <class Team>
HEADRACE_HD bool decompress(Codec codec, Input input, std::uint8_t* to, std::uint32_t size,
                            CopyStage& stage, zstd::Tables* tables) {
  Output<Team> output{to, size, stage};
  bool sound = false;
  if (codec == Codec::snappy) {
    sound = decode_snappy(input, output);
  } else if (codec == Codec::lz4) {
    sound = decode_lz4(input, output);
  } else if (tables != nullptr) {
    sound = zstd::Decoder<Team>{*tables, output}.decode(input);
  }
  output.flush();
  return sound;
}

}  // namespace headrace::pq
