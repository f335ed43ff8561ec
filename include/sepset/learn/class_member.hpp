#pragma once

#include <optional>
#include <vector>

#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/search/arc_rules.hpp"

namespace sepset {

namespace learning {

/// Takes the arcs and then the edges, each turned where it would close a cycle.
template <std::same_as<Pdag> G>
Dag forced_extension(const G& graph) {
  Dag dag{graph.size()};
  for (const bool takes_arcs : {true, false}) {
    for (Index vertex = 0; vertex < graph.size(); ++vertex) {
      const std::span<const Index> others = takes_arcs ? graph.parents(vertex) : graph.neighbours(vertex);
      for (const Index other : sorted_set({others.begin(), others.end()}))
        static_cast<void>(dag.add_arc(other, vertex) || dag.add_arc(vertex, other));
    }
  }
  return dag;
}

}  // namespace learning

/// A DAG itself, or a member of a class in which no edge became an arc from a real column to a discrete one.
/// If the class has none, as after tests that contradict each other, its arcs and then its edges are taken in
/// the order of names, and turned where they would close a cycle. Throws `InvalidArgument` unless the graph
/// has a vertex for each column.
template <DirectedGraph G>
[[nodiscard]] Dag member_of(const G& graph, const Dataset& data) {
  learning::require_vertex_per_column(graph.size(), data);
  if constexpr (std::same_as<G, Dag>) {
    return graph;
  } else {
    const learning::ArcRules<std::void_t<G>> rules{data.variables()};
    const G by_name = rules.directed(graph);
    const std::optional<Dag> member = consistent_extension(by_name);
    return rules.to_columns(member ? *member : learning::forced_extension(by_name));
  }
}

}  // namespace sepset
