#pragma once

#include <arrow/buffer_builder.h>
#include <arrow/type.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "sources/json/keys.hpp"
#include "sources/json/parser.hpp"

namespace headrace::json {

/// Decodes values into an Arrow array of the type that their Shape gave. Values of another shape
/// give a wrong array or a Fault, and do no other harm.
class Builder {
 public:
  explicit Builder(arrow::Field const& field);

  /// This is a struct of the wanted columns.
  void append_record(Parser& parser, bool bare);

  [[nodiscard]] std::shared_ptr<arrow::DataType> const& type() const { return type_; }

  /// Makes room for about this many times the text that it has, to save copying it as it grows.
  void expect_times(std::int64_t times);

  /// A `compact` array. The builder is then empty, and expects as much again.
  std::shared_ptr<arrow::ArrayData> finish();

 private:
  void append(Parser& parser);
  void append_members(Parser& parser);
  void append_string(Parser& parser);
  void append_json(Parser& parser);
  void append_scalar(std::string_view token);
  template <class T>
  void push(arrow::BufferBuilder& buffer, T value);
  /// Ends a row that has a value.
  void close();
  /// Adds null rows, which are left out until a later row has a value.
  void fill_to(std::int64_t length);
  /// The last value for a key counts.
  void cut_to(std::int64_t length);
  [[nodiscard]] std::int64_t content_size() const;

  std::shared_ptr<arrow::DataType> type_;
  arrow::Type::type id_;
  bool is_json_;
  int width_ = 0;  ///< Of each row in `rows_`.
  std::int64_t length_ = 0;
  arrow::BufferBuilder valid_;  ///< A byte for each row.
  arrow::BufferBuilder rows_;   ///< Values, with a byte for a boolean, or offsets.
  arrow::BufferBuilder text_;
  std::int64_t last_text_bytes_ = 0;
  Keys keys_;
  std::vector<Builder> children_;
};

}  // namespace headrace::json
