#include "sources/file_source.hpp"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/status.hpp"
#include "core/text.hpp"
#include "table/types.hpp"

namespace headrace {
namespace {

TypePointer merge(TypePointer const& a, TypePointer const& b, Form form) {
  return (form == Form::matrix ? merge_for_matrix : merge_types)(widen_offsets(a),
                                                                 widen_offsets(b));
}

}  // namespace

void FileColumns::add(FileColumn column, std::string const& file) {
  auto const [known, added] = numbers_.emplace(column.field->name(), columns_.size());
  if (added) {
    columns_.push_back(std::move(column));
  } else {
    columns_[known->second].problem =
        text(file, ": two columns are called ", in_quotes(known->first));
  }
}

FileColumn const* FileColumns::find(std::string const& name) const {
  auto const found = numbers_.find(name);
  return found == numbers_.end() ? nullptr : &columns_[found->second];
}

std::shared_ptr<arrow::Scalar> DataFile::partition_value(std::string const& name) const {
  auto const column = partitions->GetColumnByName(name);
  return column && column->IsValid(number) ? unwrap(column->GetScalar(number)) : nullptr;
}

std::shared_ptr<arrow::Array> DataFile::partition_column(std::string const& name,
                                                         std::int64_t length) const {
  auto const value = partition_value(name);
  if (!value) return std::make_shared<arrow::NullArray>(length);
  return unwrap(arrow::MakeArrayFromScalar(*value, length));
}

void FileSource::merge_names() {
  for (auto const* file : files_) rows_ += file->rows;
  std::unordered_set<FileColumns const*> kinds;
  std::unordered_set<std::string> seen;
  auto const add = [&](std::string const& name) {
    if (seen.insert(name).second) names_.push_back(name);
  };
  for (auto const* file : files_) {
    // Writers guess the types of an empty file, so it counts only where all are empty.
    if ((file->rows == 0 && rows_ > 0) || !kinds.insert(file->columns.get()).second) continue;
    models_.push_back(file);
    for (auto const& column : file->columns->all()) add(column.field->name());
  }
  for (auto const& field : files_.front()->partitions->schema()->fields()) add(field->name());
}

bool FileSource::stores(std::string const& name) const {
  return std::ranges::any_of(models_, [&](auto* file) { return file->columns->find(name); });
}

std::vector<std::string> FileSource::files() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (auto const* file : files_) names.push_back(file->stamp.name);
  return names;
}

std::shared_ptr<arrow::Field> FileSource::field_in(DataFile const& file, std::string const& name,
                                                   Form form) const {
  auto const* column = file.columns->find(name);
  if (column == nullptr) return files_.front()->partitions->schema()->GetFieldByName(name);
  if (!column->problem.empty()) throw DataError{column->problem};
  if (form == Form::matrix && !column->matrix_problem.empty()) {
    throw DataError{column->matrix_problem};
  }
  return column->field;
}

std::shared_ptr<arrow::Field> FileSource::field(std::string const& name, Form form) const {
  TypePointer merged;
  bool nullable = false;
  bool is_json = false;
  DataFile const* first = nullptr;
  for (auto const* file : models_) {
    auto const own = field_in(*file, name, form);
    nullable = nullable || !own || own->nullable();
    if (!own) continue;
    if (first == nullptr) first = file;
    if (first != file && mix_json_and_text(*field_in(*first, name, form), *own)) {
      throw DataError{text("column ", in_quotes(name), " has JSON text in one of ",
                           first->stamp.name, " and ", file->stamp.name,
                           ", and plain text in the other; convert "
                           "their JSON files together")};
    }
    is_json = is_json || is_json_text(*own);
    merged = merged ? merge(merged, own->type(), form) : widen_offsets(own->type());
    if (!merged) throw_clash(name, *file, form);
  }
  if (!merged) throw_unknown_column(name, names_);
  return is_json && is_text(*merged) ? json_text_field(name) : arrow::field(name, merged, nullable);
}

void FileSource::throw_clash(std::string const& name, DataFile const& later, Form form) const {
  auto const type = field_in(later, name, form)->type();
  // Types may clash only as a group; the first file then stands for the others.
  DataFile const* other = &later;
  for (auto const* const* file = models_.data(); *file != &later; ++file) {
    auto const own = field_in(**file, name, form);
    if (!own) continue;
    bool const clashes = !merge(own->type(), type, form);
    if (clashes || other == &later) other = *file;
    if (clashes) break;
  }
  throw DataError{text("column ", in_quotes(name), " is ", *field_in(*other, name, form)->type(),
                       " in ", other->stamp.name, " but ", *type, " in ", later.stamp.name,
                       ", which Headrace cannot merge; rewrite one, or leave the column out")};
}

}  // namespace headrace
