#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/core/nearest_name.hpp"
#include "sepset/core/number_text.hpp"

namespace sepset::io {

/// What stands for a missing cell, unless it is a state: the user's markers as they are spelt, or else the
/// usual ones in any letter case. An empty cell always does.
class MissingMarkers {
 public:
  explicit MissingMarkers(std::vector<std::string> given) : given_(std::move(given)) {
    for (std::string text : given_) {
      std::ranges::replace(text, ',', '.');
      if (const std::optional<double> number = detail::number_in(text)) numbers_.push_back(*number);
    }
  }

  /// Only then may a marker be in doubt.
  [[nodiscard]] bool are_usual() const noexcept { return given_.empty(); }
  [[nodiscard]] bool has_numbers() const noexcept { return !numbers_.empty(); }

  [[nodiscard]] bool has(std::string_view text) const {
    if (text.empty()) return true;
    return are_usual() ? is_among(text, std::array{"NA", "?", "N/A", "NaN", "null", "#N/A", "#NV", "#N/D"})
                       : std::ranges::find(given_, text) != given_.end();
  }
  /// The marker -999 is also -999.0.
  [[nodiscard]] bool has(double number) const noexcept {
    return std::ranges::find(numbers_, number) != numbers_.end();
  }

  /// Of a column's labels, one that makes a usual marker look like another of its kind: `Na` beside the name
  /// `K`, or `NA` among codes such as `EU`. Null if there is none.
  [[nodiscard]] const std::string* lookalike(std::string_view marker,
                                             std::span<const std::string> labels) const {
    const bool is_name = marker == "Na" || marker == "Nan" || marker == "Null";
    if (!are_usual() || !(is_name || marker == "NA" || marker == "na")) return nullptr;
    const auto has_its_case = [&](char c) {
      return marker[0] == 'N' ? c >= 'A' && c <= 'Z' : c >= 'a' && c <= 'z';
    };
    const std::string* found = nullptr;
    std::size_t others = 0;
    std::size_t codes = 0;
    for (const std::string& label : labels) {
      if (has(label)) continue;
      ++others;
      if (!is_name && label.size() > 2) return nullptr;
      if (!has_its_case(label[0]) || is_among(label, std::array{"yes", "no", "true", "false"})) continue;
      if (is_name) return &label;
      if (label.size() == 2 && has_its_case(label[1]) && codes++ == 0) found = &label;
    }
    return 2 * codes >= others ? found : nullptr;
  }

 private:
  static bool is_among(std::string_view text, std::span<const char* const> words) {
    return std::ranges::any_of(words, [&](const char* word) { return detail::same_letters(text, word); });
  }

  std::vector<std::string> given_;
  std::vector<double> numbers_;
};

}  // namespace sepset::io
