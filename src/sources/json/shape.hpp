#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sources/json/keys.hpp"

namespace headrace::json {

/// What a value can be. Integers are told apart by the types that hold them.
namespace kind {
inline constexpr unsigned boolean = 1 << 0;
inline constexpr unsigned integer = 1 << 1;
inline constexpr unsigned negative = 1 << 2;
inline constexpr unsigned beyond_double = 1 << 3;
inline constexpr unsigned beyond_int64 = 1 << 4;
inline constexpr unsigned beyond_uint64 = 1 << 5;
inline constexpr unsigned beyond_decimal = 1 << 6;
inline constexpr unsigned fraction = 1 << 7;
inline constexpr unsigned nan = 1 << 8;  ///< Which pandas users write for any missing value.
inline constexpr unsigned string = 1 << 9;
inline constexpr unsigned array = 1 << 10;
inline constexpr unsigned object = 1 << 11;
inline constexpr unsigned unwieldy = 1 << 12;  ///< Too wide or deep for columns.
}  // namespace kind

/// An object with more keys is a map of some kind, and is kept as text.
inline constexpr int most_keys = 1024;
inline constexpr int most_columns = 100'000;
/// Arrow's interfaces and Parquet's readers refuse types that are much deeper.
inline constexpr int most_column_depth = 30;

/// All that was found at one path. Shapes merge to the same types however a file is split.
struct Shape {
  unsigned kinds = 0;
  std::int64_t count = 0;
  std::int64_t bytes = 0;  ///< About its values' text, without what is counted inside it.
  std::int64_t paths = 0;  ///< The shapes inside it, as of the last merge.
  std::unique_ptr<Shape> element;
  Keys keys;
  std::vector<Shape> members;

  /// The member with this key, which is added if it is new. Null once there are too many.
  Shape* member(std::string_view key, int most);

  /// Returns whether that may have changed its type.
  bool merge(Shape const& later, int most = most_keys);

  /// Only the ways to what is unwieldy, so that a block which starts from it need not look inside.
  [[nodiscard]] Shape dead_ends() const;

  /// About what this many values of it take, present or not, as the field that it gave.
  [[nodiscard]] std::int64_t decoded_bytes(arrow::Field const& field, std::int64_t slots) const;

  /// JSON text where no other type is exact, or if `nested_as_text` and it has arrays or objects.
  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    bool nested_as_text = false) const;
};

}  // namespace headrace::json
