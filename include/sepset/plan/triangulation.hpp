#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <utility>
#include <vector>

#include "sepset/graph/undirected_graph.hpp"
#include "sepset/plan/bucket_tree.hpp"
#include "sepset/plan/greedy_order.hpp"
#include "sepset/plan/sweep_order.hpp"

// Chordal graphs, in which every cycle of four or more vertices has a chord.
namespace sepset {

namespace plan {

/// With one state for each vertex, no clique is too large to go on.
template <std::same_as<UndirectedGraph> G>
Structure structure_of_graph(const G& graph) {
  Structure structure{PlainVector<Index>(graph.size(), 1), {}};
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Index other : graph.neighbours(vertex)) {
      if (other < vertex) structure.scopes.append(std::array{other, vertex});
    }
  }
  return structure;
}

/// The narrower of min-fill and a sweep. Min-fill adds no edge to a chordal graph.
template <std::same_as<UndirectedGraph> G>
BucketTree eliminate_graph(const G& graph) {
  Structure structure = structure_of_graph(graph);
  BucketTree greedy{structure, greedy_order(structure, GreedyRule::min_fill)};
  if (greedy.width() <= 2) return greedy;
  // With two states each, a sweep that grows very wide stops early.
  for (Index& states : structure.cardinalities) states = 2;
  BucketTree swept{structure, sweep_order(structure)};
  return !swept.is_hopeless() && swept.width() < greedy.width() ? swept : greedy;
}

}  // namespace plan

/// The graph with the edges that a good elimination order adds. A chordal graph comes back as it is.
template <std::same_as<UndirectedGraph> G>
[[nodiscard]] UndirectedGraph triangulate(const G& graph) {
  const plan::BucketTree tree = plan::eliminate_graph(graph);
  UndirectedGraph filled = graph;
  for (Index bucket = 0; bucket < tree.size(); ++bucket) {
    for (const Index other : tree.separator(bucket)) filled.add_edge(tree.order()[bucket], other);
  }
  return filled;
}

/// Whether every cycle of four or more vertices has a chord.
template <std::same_as<UndirectedGraph> G>
[[nodiscard]] bool is_chordal(const G& graph) {
  plan::EliminationGraph rest{plan::structure_of_graph(graph), false};
  plan::Order order;
  plan::eliminate_simplicial(rest, order, [](Index /*vertex*/) {});
  return order.size() == graph.size();
}

/// The treewidth lies between these, inclusive.
struct TreewidthBounds {
  Index lower = 0;
  Index upper = 0;
};

/// The upper bound is the width of `triangulate`. The lower is the largest least degree met while contracting a
/// vertex of least degree into its neighbour of least degree, since contraction never raises the treewidth.
template <std::same_as<UndirectedGraph> G>
[[nodiscard]] TreewidthBounds treewidth_bounds(const G& graph) {
  TreewidthBounds bounds{0, plan::eliminate_graph(graph).width()};
  std::vector<std::set<Index>> neighbours;
  std::set<std::pair<std::size_t, Index>> by_degree;
  for (Index vertex = 0; vertex < graph.size(); ++vertex)
    by_degree.emplace(
        neighbours.emplace_back(graph.neighbours(vertex).begin(), graph.neighbours(vertex).end()).size(),
        vertex);
  while (!by_degree.empty() && bounds.lower < bounds.upper) {
    const Index vertex = by_degree.extract(by_degree.begin()).value().second;
    const std::set<Index> around = std::move(neighbours[vertex]);
    bounds.lower = std::max(bounds.lower, to_index(around.size()));
    if (around.empty()) continue;
    const Index heir =
        *std::ranges::min_element(around, {}, [&](Index other) { return neighbours[other].size(); });
    for (const Index other : around) by_degree.erase({neighbours[other].size(), other});
    for (const Index other : around) {
      neighbours[other].erase(vertex);
      if (other != heir && neighbours[other].insert(heir).second) neighbours[heir].insert(other);
    }
    for (const Index other : around) by_degree.emplace(neighbours[other].size(), other);
  }
  return bounds;
}

}  // namespace sepset
