#include "sources/parquet/fragment_plan.hpp"

#include <arrow/scalar.h>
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

int physical_bits(parquet::ColumnDescriptor const& leaf) {
  if (leaf.physical_type() == parquet::Type::BOOLEAN) return 1;
  if (leaf.physical_type() == parquet::Type::FIXED_LEN_BYTE_ARRAY) return 8 * leaf.type_length();
  return 8 * parquet::GetTypeByteSize(leaf.physical_type());
}

bool can_decode(parquet::Encoding::type encoding, ValueKind kind) {
  switch (encoding) {
    case parquet::Encoding::PLAIN:
    case parquet::Encoding::PLAIN_DICTIONARY:
    case parquet::Encoding::RLE_DICTIONARY:
    case parquet::Encoding::RLE:
    case parquet::Encoding::BIT_PACKED:
      return true;
    case parquet::Encoding::DELTA_BINARY_PACKED:
    case parquet::Encoding::BYTE_STREAM_SPLIT:
      return is_expandable(kind);
    default:
      return false;
  }
}

/// Why our decoders cannot take a chunk whose type they know; empty if they can.
std::string obstacle(parquet::FileMetaData const& file, parquet::ColumnChunkMetaData const& chunk,
                     ValueKind kind) {
  if (chunk.crypto_metadata()) return "encrypted";
  if (file.writer_version().VersionLt(parquet::ApplicationVersion::PARQUET_816_FIXED_VERSION())) {
    return "written by parquet-mr before 1.2.9";
  }
  for (auto const encoding : chunk.encodings()) {
    if (!can_decode(encoding, kind)) return parquet::EncodingToString(encoding) + " encoding";
  }
  return {};
}

/// `absent` if our decoders do not know the type.
ValueKind decoded_kind(TypePointer const& type, parquet::ColumnDescriptor const& leaf,
                       TypePointer const& wanted) {
  if (!is_flat(*wanted)) {
    bool const is_bytes = leaf.physical_type() == parquet::Type::BYTE_ARRAY &&
                          is_text(*plain_type(type)) && is_text(*plain_type(wanted));
    return is_bytes && wanted->id() != Type::EXTENSION ? ValueKind::text : ValueKind::absent;
  }
  auto const kind =
      leaf.physical_type() == parquet::Type::INT96 ? ValueKind::int96 : kind_of(*type);
  return is_flat(*type) && physical_bits(leaf) == stored_bits(kind) ? kind : ValueKind::absent;
}

class GroupPlanner {
 public:
  GroupPlanner(FragmentPlan& plan, Device device)
      : plan_{&plan},
        file_{plan.footer->metadata.get()},
        group_{file_->RowGroup(plan.row_group)},
        device_{device} {
    plan.rows = group_->num_rows();
  }

  ChunkPlan plan_chunk(int column) {
    auto const& field = *plan_->schema->field(column);
    auto const& wanted = *field.type();
    ChunkPlan chunk;
    chunk.column = plan_->footer->columns->find(field.name());
    if (chunk.column == nullptr) return plan_constant(field);
    auto const& type = *chunk.column->field->type();
    if (type.id() == Type::NA) return chunk;

    std::unique_ptr<parquet::ColumnChunkMetaData> stored;
    for (auto const leaf : chunk.column->leaves) {
      stored = group_->ColumnChunk(leaf);
      add_sizes(column, *stored, chunk);
    }
    auto const& leaf = *file_->schema()->Column(chunk.column->leaves.front());
    chunk.kind = decoded_kind(chunk.column->field->type(), leaf, field.type());
    chunk.nullable = leaf.max_definition_level() > 0;
    chunk.scale = time_scale(type, wanted);
    chunk.reason = chunk.kind != ValueKind::absent ? obstacle(*file_, *stored, chunk.kind)
                                                   : type.name() + " type";
    if (!chunk.reason.empty()) {
      leave_to_arrow(type, wanted, chunk);
      return chunk;
    }
    choose_codec_path(stored->compression(), chunk);
    add_extent(column, *stored);
    chunk.expands = chunk.kind == ValueKind::text ||
                    std::ranges::any_of(stored->encodings(), [](auto encoding) {
                      return !can_decode(encoding, ValueKind::text);
                    });
    return chunk;
  }

 private:
  [[nodiscard]] ChunkPlan plan_constant(arrow::Field const& field) const {
    ChunkPlan chunk;
    chunk.constant = plan_->footer->partition_value(field.name());
    if (chunk.constant) leave_to_arrow(*chunk.constant->type, *field.type(), chunk);
    return chunk;
  }

  void leave_to_arrow(arrow::DataType const& type, arrow::DataType const& wanted,
                      ChunkPlan& chunk) const {
    if (is_flat(wanted)) {
      chunk.path = Path::arrow_to_pages;
      chunk.kind = kind_of(type);
      chunk.decoded_bytes = plan_->rows * stored_bits(chunk.kind) / 8;
    } else {
      chunk.path = Path::arrow_to_arrays;
      chunk.kind = ValueKind::absent;
      chunk.nullable = false;
    }
  }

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
  Device device_;
};

}  // namespace

FragmentPlan plan_row_group(Footer const& footer, int row_group, arrow::Schema const& schema,
                            Device device) {
  FragmentPlan plan;
  plan.footer = &footer;
  plan.schema = &schema;
  plan.row_group = row_group;
  GroupPlanner planner{plan, device};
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
    if (chunk.expands) fragment.piece_bytes += rows * expansion_bytes(chunk.kind);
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
