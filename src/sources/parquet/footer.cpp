#include "sources/parquet/footer.hpp"

#include <arrow/io/interfaces.h>
#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/utf8.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>
#include <parquet/properties.h>

#include <array>
#include <limits>
#include <string_view>

#include "core/status.hpp"
#include "core/text.hpp"

namespace headrace::pq {
namespace {

bool has_magic_at(File const& file, std::int64_t offset, std::string_view magic) {
  std::array<std::uint8_t, 4> bytes{};
  file.read(offset, bytes);
  return std::ranges::equal(bytes, magic);
}

/// Arrow has one message for all of these.
void check_magic(File const& file, FileStamp const& stamp) {
  auto const fail = [&](char const* cause) { throw DataError{text(stamp.name, ": ", cause)}; };
  if (stamp.size == 0) fail("the file is empty: its writer may have failed; remove it");
  if (stamp.size >= 8 && has_magic_at(file, stamp.size - 4, "PAR1")) return;
  if (stamp.size >= 4 && has_magic_at(file, 0, "PARE")) fail("encrypted Parquet cannot be read");
  if (stamp.size >= 4 && has_magic_at(file, 0, "PAR1")) {
    fail("the Parquet footer is missing: the file is truncated, or still being written");
  }
  fail(
      "not a Parquet file, nor named as CSV is; set the format, or leave it out with a pattern "
      "such as '*.parquet'");
}

void add_leaves(parquet::arrow::SchemaField const& field, std::vector<int>& leaves) {
  if (field.is_leaf()) leaves.push_back(field.column_index);
  for (auto const& child : field.children) add_leaves(child, leaves);
}

std::shared_ptr<FileColumns const> read_columns(Footer const& footer) {
  parquet::arrow::SchemaManifest manifest;
  check(parquet::arrow::SchemaManifest::Make(footer.metadata->schema(),
                                             footer.metadata->key_value_metadata(),
                                             arrow_reader_properties(), &manifest));
  arrow::util::InitializeUTF8();
  auto columns = std::make_shared<FileColumns>();
  for (auto const& field : manifest.schema_fields) {
    if (!arrow::util::ValidateUTF8(field.field->ToString())) {
      throw DataError{text("the name or type of column ", columns->all().size(), " is not UTF-8")};
    }
    FileColumn column;
    column.field = field.field;
    add_leaves(field, column.leaves);
    columns->add(std::move(column), footer.stamp.name);
  }
  return columns;
}

bool have_same_columns(parquet::FileMetaData const& a, parquet::FileMetaData const& b) {
  auto const arrow_schema = [](parquet::FileMetaData const& file) {
    auto const& pairs = file.key_value_metadata();
    return pairs ? pairs->Get("ARROW:schema").ValueOr("") : "";
  };
  return a.schema()->schema_root()->Equals(b.schema()->schema_root().get()) &&
         arrow_schema(a) == arrow_schema(b);
}

void count_rows(Footer& footer) {
  constexpr std::int64_t most_rows = std::int64_t{1} << 44;
  for (int group = 0; group < footer.metadata->num_row_groups(); ++group) {
    auto const rows = footer.metadata->RowGroup(group)->num_rows();
    if (rows < 0 || rows > most_rows - footer.rows) {
      throw DataError{text("row group ", group, " claims ", rows, " rows")};
    }
    footer.rows += rows;
  }
}

}  // namespace

parquet::ReaderProperties reader_properties() {
  parquet::ReaderProperties properties;
  properties.set_page_checksum_verification(true);
  properties.set_thrift_string_size_limit(std::numeric_limits<std::int32_t>::max());
  return properties;
}

parquet::ArrowReaderProperties arrow_reader_properties() {
  parquet::ArrowReaderProperties properties{/*use_threads=*/false};
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  return properties;
}

Footer Footer::read(Location const& location, Footer const* model) {
  Footer footer;
  footer.stamp = FileStamp::of(location);
  File const file{footer.stamp};
  try {
    footer.metadata =
        parquet::ParquetFileReader::Open(file.for_arrow(), reader_properties())->metadata();
    bool const alike = model != nullptr && have_same_columns(*footer.metadata, *model->metadata);
    footer.columns = alike ? model->columns : read_columns(footer);
    count_rows(footer);
  } catch (std::exception const& error) {
    check_magic(file, footer.stamp);
    throw DataError{text(location.name, ": the footer cannot be read: ", error.what())};
  }
  return footer;
}

void Place::fail(std::string const& cause) const {
  throw DataError{text(footer->stamp.name, ", column ", in_quotes(*column), ", row group ",
                       row_group, ": ", cause)};
}

void Place::fail(int page, std::string const& cause) const {
  throw DataError{text(footer->stamp.name, ", column ", in_quotes(*column), ", row group ",
                       row_group, ", page ", page, ": ", cause)};
}

}  // namespace headrace::pq
