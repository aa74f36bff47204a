#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/bits.hpp"

namespace headrace::json {

/// Keys, numbered in the order of their coming.
class Keys {
 public:
  [[nodiscard]] int size() const { return static_cast<int>(names_.size()); }
  [[nodiscard]] std::string const& operator[](int number) const { return names_[number]; }

  /// -1 if it is unknown.
  [[nodiscard]] int find(std::string_view key) const {
    auto const found = numbers_.find(key);
    return found == numbers_.end() ? -1 : found->second;
  }

  /// Whether there is such a key, and it stands there in quotes with no escapes. The text is
  /// followed by a window's padding.
  [[nodiscard]] bool is_spelt_at(int number, char const* text) const {
    if (number >= std::ssize(spellings_)) return false;
    auto const& spelling = spellings_[number];
    auto const* const bytes = reinterpret_cast<std::uint8_t const*>(text);
    return (load64(bytes) & spelling.mask) == spelling.head &&
           (spelling.tail.empty() ||
            std::memcmp(text + 8, spelling.tail.data(), spelling.tail.size()) == 0);
  }

  void add(std::string_view key) {
    constexpr std::size_t longest = 100;
    numbers_.emplace(key, size());
    names_.emplace_back(key);
    auto& spelling = spellings_.emplace_back();
    if (key.size() <= longest && key.find_first_of("\"\\") == std::string_view::npos) {
      auto const quoted = '"' + names_.back() + '"';
      auto const head = std::min<std::size_t>(quoted.size(), 8);
      spelling = {
          .mask = ~std::uint64_t{0} >> (64 - 8 * head), .head = 0, .tail = quoted.substr(head)};
      std::memcpy(&spelling.head, quoted.data(), head);
    }
  }

 private:
  /// By default one that no text has.
  struct Spelling {
    std::uint64_t mask = 0;
    std::uint64_t head = 1;
    std::string tail;
  };

  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::vector<std::string> names_;
  std::vector<Spelling> spellings_;
  std::unordered_map<std::string, int, Hash, std::equal_to<>> numbers_;
};

}  // namespace headrace::json
