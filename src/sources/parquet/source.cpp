#include "sources/parquet/source.hpp"

#include <arrow/type.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "headrace/error.hpp"
#include "sources/parquet/plan.hpp"
#include "table/types.hpp"

namespace headrace::pq {
namespace {

class ParquetSource final : public Source {
 public:
  explicit ParquetSource(std::vector<Footer> footers) : footers_{std::move(footers)} {
    for (auto const& footer : footers_) rows_ += footer.rows;
    std::unordered_set<std::string_view> seen;
    for (auto const& footer : footers_) {
      if (!sets_schema(footer)) continue;
      for (auto const& column : footer.columns) {
        if (seen.insert(column.field->name()).second) names_.push_back(column.field->name());
      }
    }
  }

  [[nodiscard]] std::int64_t num_rows() const override { return rows_; }
  [[nodiscard]] ColumnNames const& column_names() const override { return names_; }

  [[nodiscard]] std::vector<std::string> files() const override {
    std::vector<std::string> paths;
    paths.reserve(footers_.size());
    for (auto const& footer : footers_) paths.push_back(footer.stamp.path);
    return paths;
  }

  [[nodiscard]] std::shared_ptr<arrow::Field> field(std::string const& name,
                                                    Form form) const override {
    auto* const merge = form == Form::matrix ? merge_for_matrix : merge_types;
    TypePointer merged;
    bool nullable = false;
    for (auto const& footer : footers_) {
      if (!sets_schema(footer)) continue;
      auto const* column = footer.find(name);
      nullable = nullable || column == nullptr || column->field->nullable();
      if (column == nullptr) continue;
      if (column->duplicated) {
        throw DataError{text(footer.stamp.path, ": two columns are called ", in_quotes(name))};
      }
      auto const type = widen_offsets(column->field->type());
      merged = merged ? merge(merged, type) : type;
      if (!merged) throw_clash(name, footer);
    }
    if (!merged) throw_unknown_column(name, names_);
    return arrow::field(name, merged, nullable);
  }

  [[nodiscard]] std::string locate(std::string const& column, std::int64_t row) const override {
    auto footer = footers_.begin();
    for (; row >= footer->rows; ++footer) row -= footer->rows;
    return text(footer->stamp.path, ", column ", in_quotes(column), ", row ", row);
  }

  std::unique_ptr<Plan const> plan(std::shared_ptr<arrow::Schema> schema, Form form,
                                   Budget const& budget, Run& run) const override {
    return plan_files(footers_, std::move(schema), form, budget, run);
  }

 private:
  /// Writers guess the types of an empty file, so it counts only where all are empty.
  [[nodiscard]] bool sets_schema(Footer const& footer) const {
    return footer.rows > 0 || rows_ == 0;
  }

  [[noreturn]] void throw_clash(std::string const& name, Footer const& later) const {
    auto const& type = later.find(name)->field->type();
    // Types may clash only as a group; the first file then stands for the others.
    Footer const* earlier = nullptr;
    for (auto const* footer = footers_.data(); footer != &later; ++footer) {
      auto const* column = sets_schema(*footer) ? footer->find(name) : nullptr;
      if (column == nullptr) continue;
      bool const clashes = !merge_types(widen_offsets(column->field->type()), widen_offsets(type));
      if (clashes || earlier == nullptr) earlier = footer;
      if (clashes) break;
    }
    auto const& other = earlier != nullptr ? *earlier : later;
    throw DataError{text("column ", in_quotes(name), " is ", *other.find(name)->field->type(),
                         " in ", other.stamp.path, " but ", *type, " in ", later.stamp.path,
                         ", which Headrace cannot merge; rewrite one, or leave the column out")};
  }

  std::vector<Footer> footers_;
  ColumnNames names_;
  std::int64_t rows_ = 0;
};

}  // namespace

std::shared_ptr<Source const> open_files(std::vector<std::string> const& paths, Run& run) {
  std::vector<Footer> footers(paths.size());
  // Only the calling thread reports progress, so it comes back between rounds.
  constexpr std::int64_t files_per_round = 256;
  for (std::int64_t first = 0; first < std::ssize(paths); first += files_per_round) {
    run.progress("Reading footers", first, std::ssize(paths));
    run.pool().parallel_for(std::min(files_per_round, std::ssize(paths) - first),
                            [&](auto i) { footers[first + i] = Footer::read(paths[first + i]); });
  }
  run.progress("Reading footers", std::ssize(paths), std::ssize(paths));
  return std::make_shared<ParquetSource>(std::move(footers));
}

}  // namespace headrace::pq
