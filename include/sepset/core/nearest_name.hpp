#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "sepset/core/error.hpp"

namespace sepset::detail {

constexpr char lower_case(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline std::string in_lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = lower_case(c);
  return lower;
}

/// Equal but for the case of ASCII letters.
inline bool same_letters(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return lower_case(x) == lower_case(y); });
}

/// Finds, for a message, the known name that the fewest edits make of an unknown one.
class NearestName {
 public:
  explicit NearestName(std::string_view unknown) noexcept
      : unknown_(unknown), edits_(std::max<std::size_t>(unknown.size() / 3, 2) + 1) {}

  SEPSET_COLD SEPSET_NOINLINE void consider(std::string_view name) {
    std::array<std::size_t, 64> row{};
    if (unknown_.size() >= row.size() || name.size() >= unknown_.size() + edits_) return;
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = i;
    for (const char letter : name) {
      for (std::size_t i = 0, diagonal = row[0]++; i < unknown_.size(); ++i) {
        const std::size_t replaced = diagonal + (lower_case(letter) == lower_case(unknown_[i]) ? 0 : 1);
        diagonal = row[i + 1];
        row[i + 1] = std::min(replaced, std::min(row[i], diagonal) + 1);
      }
    }
    if (row[unknown_.size()] >= std::min(edits_, std::max(name.size(), unknown_.size()))) return;
    edits_ = row[unknown_.size()];
    hint_ = text({" (did you mean '", name, "'?)"});
  }

  /// Empty if none is near.
  [[nodiscard]] const std::string& hint() const noexcept { return hint_; }

 private:
  std::string_view unknown_;
  std::size_t edits_;
  std::string hint_;
};

}  // namespace sepset::detail
