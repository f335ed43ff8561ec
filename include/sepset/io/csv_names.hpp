#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sepset/data/dataset.hpp"
#include "sepset/io/csv_layout.hpp"

// A model's variables and states, as a file may spell them.
namespace sepset::io {

/// The columns that a model's variables may have: `name`, or for a vector `name[0]`, `name[1]`, ... Letter case
/// counts only where it tells two apart.
class ColumnNames {
 public:
  struct Match {
    Index variable = no_index;
    Index coordinate = 0;
  };

  explicit ColumnNames(const Registry& variables) noexcept : variables_(variables) {}

  Match find(std::string_view name) {
    const Index whole = variable_called(name);
    const std::size_t bracket = name.rfind('[');
    if (whole != no_index || bracket == std::string_view::npos) return {whole};
    Match match{variable_called(name.substr(0, bracket)), no_index};
    const char* const end =
        std::from_chars(name.data() + bracket + 1, name.data() + name.size(), match.coordinate).ptr;
    const bool fits = match.variable != no_index && match.coordinate < variables_[match.variable].dimension() &&
                      std::string_view{end, name.data() + name.size()} == "]";
    return fits ? match : Match{};
  }

  CsvLayout::Holds holds(std::string_view name) {
    const Index variable = find(name).variable;
    if (variable == no_index) return CsvLayout::Holds::unknown;
    return variables_[variable].is_real() || variables_[variable].cuts() ? CsvLayout::Holds::numbers
                                                                         : CsvLayout::Holds::states;
  }

 private:
  Index variable_called(std::string_view name) {
    if (const Index exact = variables_.find(name); exact != no_index) return exact;
    for (Index variable = folded_.empty() ? 0 : variables_.size(); variable < variables_.size(); ++variable) {
      const auto [place, is_new] =
          folded_.try_emplace(detail::in_lower_case(variables_[variable].name()), variable);
      if (!is_new) place->second = no_index;
    }
    const auto found = folded_.find(detail::in_lower_case(name));
    return found == folded_.end() ? no_index : found->second;
  }

  const Registry& variables_;
  std::unordered_map<std::string, Index> folded_;
};

/// Finds the state that a label means if it spells the same number, or differs only in letter case or a final
/// full stop.
class SimilarStates {
 public:
  /// For a label that is like several.
  static constexpr State several = unobserved - 1;

  explicit SimilarStates(const Variable<>& variable) {
    for (State state = 0; state < variable.cardinality(); ++state) {
      const std::string label = variable.label(state);
      const auto add = [&](auto& states, auto key) {
        const auto [place, is_new] = states.try_emplace(std::move(key), state);
        if (!is_new) place->second = several;
      };
      add(by_letters_, detail::in_lower_case(label));
      if (const std::optional<double> number = detail::number_in(label)) add(by_number_, *number);
    }
  }

  /// `unobserved` if it is like none.
  [[nodiscard]] State find(std::string_view label, std::optional<double> number) const {
    if (number && by_number_.contains(*number)) return by_number_.at(*number);
    auto found = by_letters_.find(detail::in_lower_case(label));
    if (found == by_letters_.end() && label.ends_with('.'))
      found = by_letters_.find(detail::in_lower_case(label.substr(0, label.size() - 1)));
    return found == by_letters_.end() ? unobserved : found->second;
  }

 private:
  std::unordered_map<std::string, State> by_letters_;
  std::unordered_map<double, State> by_number_;
};

}  // namespace sepset::io
