#pragma once

#include <vector>

#include "sepset/core/index.hpp"

namespace sepset::io {

/// The order in which to give a graph these families, each with its child last. Each is checked for a cycle,
/// which takes quadratic time in all unless parents come first. A few keep their order, since
/// `Dag::children` shows it.
inline std::vector<Index> building_order(const IndexLists& families, Index variables) {
  constexpr std::size_t few = 4096;
  std::vector<Index> family_of(variables, no_index);
  for (Index family = 0; families.size() > few && family < families.size(); ++family) {
    if (!families[family].empty()) family_of[families[family].back()] = family;
  }
  std::vector<Index> order;
  std::vector<Index> path;
  std::vector<std::size_t> visited(families.size());  // Of each one's members.
  std::vector<bool> is_reached(families.size());
  const auto reach = [&](Index family) {
    if (family == no_index || is_reached[family]) return;
    is_reached[family] = true;
    path.push_back(family);
  };
  for (Index start = 0; start < families.size(); ++start) {
    for (reach(start); !path.empty();) {
      const Index family = path.back();
      if (visited[family] + 1 < families[family].size()) {
        reach(family_of[families[family][visited[family]++]]);
      } else {
        order.push_back(family);
        path.pop_back();
      }
    }
  }
  return order;
}

}  // namespace sepset::io
