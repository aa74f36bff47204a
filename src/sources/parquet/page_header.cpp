#include "sources/parquet/page_header.hpp"

namespace headrace::pq {
namespace {

/// Thrift's compact protocol. After the first fault it reads only zeros, which end every loop.
class ThriftReader {
 public:
  enum class Type : std::uint8_t {
    stop,
    yes,
    no,
    i8,
    i16,
    i32,
    i64,
    real,
    binary,
    list,
    set,
    map,
    structure,
    uuid
  };

  explicit ThriftReader(std::span<std::uint8_t const> bytes) : bytes_{bytes} {}

  [[nodiscard]] bool failed() const { return failed_; }
  [[nodiscard]] std::size_t position() const { return at_; }

  /// `read(id, type)` consumes a field and returns true, or returns false to have it skipped.
  template <class Read>
  void read_structure(Read const& read) {
    std::int32_t id = 0;
    for (auto head = byte(); head != 0; head = byte()) {
      id = static_cast<std::int16_t>(head >> 4 != 0 ? id + (head >> 4) : integer());
      auto const type = static_cast<Type>(head & 15);
      if (!read(id, type)) skip(type);
    }
  }

  bool read_into(std::int32_t& field, Type type) {
    if (type == Type::i32) field = integer();
    return type == Type::i32;
  }

 private:
  std::uint8_t byte() { return advance(1) ? bytes_[at_ - 1] : 0; }

  bool advance(std::uint64_t count) {
    failed_ = failed_ || count > bytes_.size() - at_;
    if (!failed_) at_ += count;
    return !failed_;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      std::uint64_t const part = byte();
      value |= (part & 0x7F) << shift;
      if (part < 0x80) return value;
    }
    failed_ = true;
    return 0;
  }

  std::int32_t integer() {
    auto const zigzag = static_cast<std::uint32_t>(varint());
    return static_cast<std::int32_t>((zigzag >> 1) ^ (0U - (zigzag & 1)));
  }

  /// In a container a boolean takes a byte; in a structure its type says it all.
  void skip_element(int type) { skip(type == 1 || type == 2 ? Type::i8 : static_cast<Type>(type)); }

  void skip_container(Type type) {
    if (type == Type::map) {
      auto count = varint();
      auto const types = count > 0 ? byte() : 0;
      for (; count > 0 && !failed_; --count) {
        skip_element(types >> 4);
        skip_element(types & 15);
      }
      return;
    }
    auto const head = byte();
    auto count = head >> 4 == 15 ? varint() : head >> 4;
    for (; count > 0 && !failed_; --count) skip_element(head & 15);
  }

  void skip(Type type) {
    constexpr int deepest = 32;
    failed_ = failed_ || depth_ == deepest;
    if (failed_) return;
    ++depth_;
    switch (type) {
      case Type::yes:
      case Type::no:
        break;
      case Type::i8:
        advance(1);
        break;
      case Type::i16:
      case Type::i32:
      case Type::i64:
        varint();
        break;
      case Type::real:
        advance(8);
        break;
      case Type::uuid:
        advance(16);
        break;
      case Type::binary:
        advance(varint());
        break;
      case Type::list:
      case Type::set:
      case Type::map:
        skip_container(type);
        break;
      case Type::structure:
        read_structure([](std::int32_t, Type) { return false; });
        break;
      default:
        failed_ = true;
    }
    --depth_;
  }

  std::span<std::uint8_t const> bytes_;
  std::size_t at_ = 0;
  int depth_ = 0;
  bool failed_ = false;
};

using Type = ThriftReader::Type;

// Field numbers are those of parquet.thrift.

/// DataPageHeader and DictionaryPageHeader start alike, and the latter's third field is no i32.
void read_v1_or_dictionary(ThriftReader& reader, PageHeader& header) {
  reader.read_structure([&](std::int32_t id, Type type) {
    return (id == 1 && reader.read_into(header.count, type)) ||
           (id == 2 && reader.read_into(header.encoding, type)) ||
           (id == 3 && reader.read_into(header.level_encoding, type));
  });
}

void read_v2(ThriftReader& reader, PageHeader& header) {
  reader.read_structure([&](std::int32_t id, Type type) {
    if (id == 7 && type == Type::no) header.compressed = false;
    return (id == 1 && reader.read_into(header.count, type)) ||
           (id == 4 && reader.read_into(header.encoding, type)) ||
           (id == 5 && reader.read_into(header.definition_bytes, type)) ||
           (id == 6 && reader.read_into(header.repetition_bytes, type));
  });
}

}  // namespace

std::optional<PageHeader> parse_page_header(std::span<std::uint8_t const> bytes) {
  ThriftReader reader{bytes};
  PageHeader header;
  reader.read_structure([&](std::int32_t id, Type type) {
    if (type == Type::structure && (id == 5 || id == 7 || id == 8)) {
      (id == 8 ? read_v2 : read_v1_or_dictionary)(reader, header);
      return true;
    }
    if (std::int32_t checksum = 0; id == 4 && reader.read_into(checksum, type)) {
      header.checksum = static_cast<std::uint32_t>(checksum);
      return true;
    }
    return (id == 1 && reader.read_into(header.type, type)) ||
           (id == 2 && reader.read_into(header.uncompressed_size, type)) ||
           (id == 3 && reader.read_into(header.stored_size, type));
  });
  if (reader.failed()) return std::nullopt;
  header.header_bytes = static_cast<std::int64_t>(reader.position());
  return header;
}

}  // namespace headrace::pq
