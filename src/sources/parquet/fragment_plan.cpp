#include "sources/parquet/fragment_plan.hpp"

#include <arrow/type.h>
#include <arrow/util/compression.h>
#include <parquet/exception.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>

#include <algorithm>

#include "core/text.hpp"
#include "table/types.hpp"

namespace headrace::pq {
namespace {

using arrow::Type;

ValueKind kind_of(arrow::DataType const& type) {
  switch (type.id()) {
    case Type::BOOL:
      return ValueKind::boolean;
    case Type::INT8:
      return ValueKind::int8;
    case Type::UINT8:
      return ValueKind::uint8;
    case Type::INT16:
      return ValueKind::int16;
    case Type::UINT16:
      return ValueKind::uint16;
    case Type::INT32:
      return ValueKind::int32;
    case Type::UINT32:
      return ValueKind::uint32;
    case Type::INT64:
      return ValueKind::int64;
    case Type::UINT64:
      return ValueKind::uint64;
    case Type::HALF_FLOAT:
      return ValueKind::float16;
    case Type::FLOAT:
      return ValueKind::float32;
    case Type::DATE32:
    case Type::TIME32:
      return ValueKind::time32;
    default:
      // Decimals join a matrix as doubles.
      return ticks_per_second(type) > 0 ? ValueKind::time64 : ValueKind::float64;
  }
}

TimeScale scale_for(arrow::DataType const& stored, arrow::DataType const& result, Form form) {
  if (form == Form::matrix && stored.id() == Type::DATE32) return {.multiplier = 86'400};
  auto const ticks = ticks_per_second(stored);
  if (ticks == 0) return {};
  if (form == Form::matrix) return {.divisor = ticks};
  return {.multiplier = ticks_per_second(result) / ticks};
}

int physical_bits(parquet::ColumnDescriptor const& leaf) {
  if (leaf.physical_type() == parquet::Type::BOOLEAN) return 1;
  if (leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) return 8 * leaf.type_length();
  return 8 * parquet::GetTypeByteSize(leaf.physical_type());
}

/// Why our decoders cannot take a flat column's chunk; empty if they can.
std::string obstacle(parquet::FileMetaData const& file, parquet::ColumnChunkMetaData const& chunk) {
  using parquet::Encoding;
  if (chunk.crypto_metadata()) return "encrypted";
  if (file.writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())) {
    return "written by parquet-mr before 1.2.9";
  }
  for (auto const encoding : chunk.encodings()) {
    if (encoding != Encoding::PLAIN && encoding != Encoding::PLAIN_DICTIONARY &&
        encoding != Encoding::RLE_DICTIONARY && encoding != Encoding::RLE &&
        encoding != Encoding::BIT_PACKED) {
      return parquet::EncodingToString(encoding) + " encoding";
    }
  }
  return {};
}

class GroupPlanner {
 public:
  GroupPlanner(FragmentPlan& plan, Form form, Device device)
      : plan_{&plan},
        file_{plan.footer->metadata.get()},
        group_{file_->RowGroup(plan.row_group)},
        form_{form},
        device_{device} {
    plan.rows = group_->num_rows();
  }

  ChunkPlan plan_chunk(int column) {
    auto const& wanted = *plan_->schema->field(column);
    ChunkPlan chunk;
    chunk.column = plan_->footer->find(wanted.name());
    if (chunk.column == nullptr || chunk.column->field->type()->id() == Type::NA) return chunk;

    auto const& type = *chunk.column->field->type();
    std::unique_ptr<parquet::ColumnChunkMetaData> stored;
    for (auto const leaf : chunk.column->leaves) {
      stored = group_->ColumnChunk(leaf);
      add_sizes(column, *stored, chunk);
    }
    if (form_ == Form::table && !is_flat(type)) {
      chunk.path = Path::arrow_to_arrays;
      chunk.reason = type.name() + " type";
      return chunk;
    }

    auto const& leaf = *file_->schema()->Column(chunk.column->leaves.front());
    chunk.nullable = leaf.max_definition_level() > 0;
    chunk.scale = scale_for(type, *wanted.type(), form_);
    chunk.kind = leaf.physical_type() == parquet::Type::INT96 ? ValueKind::int96 : kind_of(type);
    bool const known_bits = is_flat(type) && physical_bits(leaf) == stored_bits(chunk.kind);
    chunk.reason = known_bits ? obstacle(*file_, *stored) : type.name() + " type";
    if (chunk.reason.empty()) {
      choose_codec_path(stored->compression(), chunk);
      add_extent(column, *stored);
    } else {
      chunk.path = Path::arrow_to_pages;
      chunk.kind = kind_of(type);
      chunk.decoded_bytes = plan_->rows * stored_bits(chunk.kind) / 8;
    }
    return chunk;
  }

 private:
  void add_sizes(int column, parquet::ColumnChunkMetaData const& stored, ChunkPlan& chunk) const {
    constexpr std::int64_t most_bytes = std::int64_t{1} << 40;
    auto const start = start_of(stored);
    auto const size = stored.total_compressed_size();
    auto const file_size = plan_->footer->stamp.size;
    if (start < 0 || size < 0 || size > file_size - start) {
      plan_->place(column).fail(text("the footer puts ", size, " bytes at offset ", start,
                                     ", but the file has only ", file_size,
                                     ": it is truncated or damaged"));
    }
    chunk.stored_bytes += size;
    chunk.decoded_bytes +=
        std::clamp<std::int64_t>(stored.total_uncompressed_size(), 0, most_bytes);
  }

  void choose_codec_path(arrow::Compression::type codec, ChunkPlan& chunk) const {
    chunk.codec = codec;
    chunk.path = Path::host_codec;
    if (!device_.is_cuda()) return;
    if (codec == arrow::Compression::UNCOMPRESSED || device_codec(codec) != Codec::none) {
      chunk.path = Path::device_codec;
    } else {
      chunk.reason = arrow::util::Codec::GetCodecAsString(codec) + " compression";
    }
  }

  void add_extent(int column, parquet::ColumnChunkMetaData const& stored) const {
    if (stored.num_values() != plan_->rows) {
      plan_->place(column).fail(
          text("the footer counts ", stored.num_values(), " values in ", plan_->rows, " rows"));
    }
    plan_->extents.push_back({.column = column,
                              .offset = start_of(stored),
                              .size = stored.total_compressed_size(),
                              .rows = plan_->rows});
  }

  /// Writers differ in what they put for an offset that does not apply.
  static std::int64_t start_of(parquet::ColumnChunkMetaData const& stored) {
    auto const dictionary = stored.has_dictionary_page() ? stored.dictionary_page_offset() : 0;
    return dictionary > 0 ? std::min(dictionary, stored.data_page_offset())
                          : stored.data_page_offset();
  }

  FragmentPlan* plan_;
  parquet::FileMetaData const* file_;
  std::unique_ptr<parquet::RowGroupMetaData> group_;
  Form form_;
  Device device_;
};

}  // namespace

FragmentPlan plan_row_group(Footer const& footer, int row_group, arrow::Schema const& schema,
                            Form form, Device device) {
  FragmentPlan plan;
  plan.footer = &footer;
  plan.schema = &schema;
  plan.row_group = row_group;
  GroupPlanner planner{plan, form, device};
  if (plan.rows == 0) return plan;
  plan.chunks.reserve(schema.num_fields());
  for (int column = 0; column < schema.num_fields(); ++column) {
    try {
      plan.chunks.push_back(planner.plan_chunk(column));
    } catch (parquet::ParquetException const& error) {
      plan.place(column).fail(error.what());
    }
  }
  return plan;
}

Place FragmentPlan::place(int column) const {
  return {.footer = footer, .row_group = row_group, .column = &schema->field(column)->name()};
}

Fragment FragmentPlan::summary() const {
  Fragment fragment{.rows = rows};
  for (auto const& chunk : chunks) {
    if (chunk.path == Path::absent) continue;
    fragment.stored_bytes += chunk.stored_bytes;
    fragment.piece_bytes += chunk.decoded_bytes + checkpoint_bytes(rows) + validity_bytes(rows);
    if (chunk.path == Path::device_codec) fragment.working_bytes += chunk.stored_bytes;
  }
  fragment.working_bytes += fragment.piece_bytes;
  return fragment;
}

std::int64_t checkpoint_bytes(std::int64_t rows) {
  return ceil_div<std::int64_t>(rows, tile_rows) * std::int64_t{sizeof(Checkpoint)};
}

std::int64_t validity_bytes(std::int64_t rows) {
  return round_up<std::int64_t>(rows, tile_rows) / 8;
}

Codec device_codec(arrow::Compression::type codec) {
  switch (codec) {
    case arrow::Compression::SNAPPY:
      return Codec::snappy;
    case arrow::Compression::LZ4:
      return Codec::lz4;
    case arrow::Compression::ZSTD:
      return Codec::zstd;
    default:
      return Codec::none;
  }
}

}  // namespace headrace::pq
