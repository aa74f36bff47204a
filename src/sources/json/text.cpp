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
  asked_end_ = end;
  reach(end);
}

void Window::reach(std::int64_t end) {
  if (end > end_ && end > asked_end_) {
    // By ever more, so that a long record is read in few steps.
    end =
        std::max(end, end_ + std::min(end_ - begin_, (8 << 10) + std::max(end_ - asked_end_, 0L)));
  }
  end = std::max(end_, std::min(end, file_->text_end));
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
