#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "sources/plain_file.hpp"

namespace headrace::json {

inline bool is_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

/// What is wrong, and at which of a file's bytes. Its line is counted only if it is reported.
struct Fault : std::exception {
  Fault(std::int64_t byte, std::string cause) : byte{byte}, cause{std::move(cause)} {}

  [[nodiscard]] std::string describe(PlainFile const& file) const;

  std::int64_t byte;
  std::string cause;
  std::int64_t record = -1;  ///< Where its record starts, if that is known.
};

/// Some of a file's text in memory, with padding after it for the parser. Bytes are addressed by
/// their offset in the file.
class Window {
 public:
  /// Forgets what it has, and reads this range or what there is of it.
  void open(PlainFile const& file, std::int64_t begin, std::int64_t end);
  /// Reads on to at least `end`, or to the end of the file. Pointers into it may change.
  void reach(std::int64_t end);
  /// Whether the file has this byte, which is read if need be.
  bool has(std::int64_t offset) {
    if (offset >= end_) reach(offset + 1);
    return offset < end_;
  }

  [[nodiscard]] std::int64_t begin() const { return begin_; }
  [[nodiscard]] std::int64_t end() const { return end_; }
  [[nodiscard]] char* at(std::int64_t offset) const { return bytes_.get() + (offset - begin_); }
  [[nodiscard]] std::int64_t offset_of(char const* byte) const {
    return begin_ + (byte - at(begin_));
  }
  [[nodiscard]] std::string_view between(std::int64_t begin, std::int64_t end) const {
    return {at(begin), at(end)};
  }

  static constexpr std::int64_t padding = 128;

 private:
  PlainFile const* file_ = nullptr;
  std::optional<File> opened_;
  std::unique_ptr<char[]> bytes_;  // NOLINT(modernize-avoid-c-arrays): a vector would clear it.
  std::int64_t capacity_ = 0;
  std::int64_t begin_ = 0;
  std::int64_t end_ = 0;
  std::int64_t asked_end_ = 0;
};

}  // namespace headrace::json
