#include "sources/json/text.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace headrace::json {

std::string Fault::describe(PlainFile const& file) const {
  auto const place = text(file.place_of_byte(byte), ", byte ", byte);
  if (record < 0 || record == byte) return text(place, ": ", cause);
  return text(place, ", in the record that starts at byte ", record, ": ", cause);
}

void Window::open(PlainFile const& file, std::int64_t begin, std::int64_t end) {
  if (std::exchange(file_, &file) != &file) opened_.reset();
  begin_ = end_ = begin;
  reach(end);
}

void Window::reach(std::int64_t end) {
  // By half at least, so that a long record is read in few steps.
  end = end > end_ ? std::min(std::max(end, end_ + (end_ - begin_) / 2), file_->text_end) : end_;
  if (end == end_ && bytes_) return;
  if (auto const needed = end - begin_ + padding; needed > capacity_) {
    capacity_ = needed + needed / 8;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    auto larger = std::make_unique_for_overwrite<char[]>(capacity_);
    if (bytes_) std::copy(at(begin_), at(end_), larger.get());
    bytes_ = std::move(larger);
  }
  file_->read(end_, {at(end_), at(end)}, opened_);
  std::fill_n(at(end), padding, ' ');
  end_ = end;
}

}  // namespace headrace::json
