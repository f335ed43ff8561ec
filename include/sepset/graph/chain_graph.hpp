#pragma once

#include <utility>
#include <vector>

#include "sepset/graph/traversal.hpp"

namespace sepset {

/// For each vertex, the number of its chain component: the vertices that undirected edges connect it to.
/// Components are numbered by their lowest vertices.
template <MixedGraph G>
[[nodiscard]] std::vector<Index> component_numbers(const G& graph) {
  std::vector<Index> numbers(graph.size(), no_index);
  PlainVector<Index> open;
  for (Index root = 0, count = 0; root < graph.size(); ++root) {
    if (numbers[root] != no_index) continue;
    numbers[root] = count++;
    for (open.push_back(root); !open.empty();) {
      const Index vertex = open.back();
      open.pop_back();
      for (const Index other : detail::neighbours_in(graph, vertex)) {
        if (std::exchange(numbers[other], numbers[root]) == no_index) open.push_back(other);
      }
    }
  }
  return numbers;
}

/// The chain components, each after those that it has arcs from. Throws `InvalidModel` if there is no such
/// order, which is when a cycle has an arc and follows all its arcs forwards.
template <MixedGraph G>
[[nodiscard]] std::vector<std::vector<Index>> chain_components(const G& graph) {
  const std::vector<Index> numbers = component_numbers(graph);
  std::vector<std::vector<Index>> members;
  PlainVector<std::size_t> waiting(graph.size());
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    if (numbers[vertex] == members.size()) members.emplace_back();
    members[numbers[vertex]].push_back(vertex);
    waiting[numbers[vertex]] += detail::parents_in(graph, vertex).size();
  }
  std::vector<std::vector<Index>> ordered;
  ordered.reserve(members.size());
  for (Index component = 0; component < members.size(); ++component) {
    if (waiting[component] == 0) ordered.push_back(members[component]);
  }
  for (std::size_t done = 0; done < ordered.size(); ++done) {
    for (const Index vertex : ordered[done]) {
      for (const Index child : detail::children_in(graph, vertex)) {
        if (--waiting[numbers[child]] == 0) ordered.push_back(members[numbers[child]]);
      }
    }
  }
  if (ordered.size() < members.size())
    detail::fail<InvalidModel>({"the graph has a partly directed cycle, so it is no chain graph"});
  return ordered;
}

}  // namespace sepset
