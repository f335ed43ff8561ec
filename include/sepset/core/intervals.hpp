#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sepset/core/number_text.hpp"

// The states of a binned number are labelled "<=a", "a..b", ..., ">z". The labels alone carry the cuts, so
// those survive every file format.
namespace sepset::detail {

/// For increasing cuts. Without any, the one state is "any".
template <typename = void>
std::vector<std::string> interval_labels(std::span<const double> cuts) {
  if (cuts.empty()) return {"any"};
  std::vector<std::string> labels(cuts.size() + 1);
  labels.front().append("<=");
  labels.back().append(">");
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    const std::string cut = shortest_text(cuts[i]);
    labels[i].append(i > 0 ? ".." : "").append(cut);
    labels[i + 1].append(cut);
  }
  return labels;
}

/// The cuts that give exactly these labels, if any do.
template <typename = void>
std::optional<std::vector<double>> cuts_in(std::span<const std::string> labels) {
  if (labels.empty() || !(labels[0].starts_with("<=") || labels[0] == "any")) return std::nullopt;
  std::vector<double> cuts;
  for (const std::string_view label : labels.first(labels.size() - 1)) {
    const std::size_t mark = cuts.empty() ? 0 : label.find("..");
    const std::optional<double> cut = mark < label.size() ? number_in(label.substr(mark + 2)) : std::nullopt;
    if (!cut || (!cuts.empty() && *cut <= cuts.back())) return std::nullopt;
    cuts.push_back(*cut);
  }
  const std::vector<std::string> own = interval_labels(cuts);
  return std::equal(own.begin(), own.end(), labels.begin()) ? std::optional{cuts} : std::nullopt;
}

/// The position of the interval that holds a number.
inline std::size_t interval_of(std::span<const double> cuts, double number) noexcept {
  return static_cast<std::size_t>(std::lower_bound(cuts.begin(), cuts.end(), number) - cuts.begin());
}

}  // namespace sepset::detail
