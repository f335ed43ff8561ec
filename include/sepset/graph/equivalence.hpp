#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/graph/traversal.hpp"

// Markov equivalence: DAGs with the same skeleton and v-structures state the same independencies.
namespace sepset {

/// A graph with arcs.
template <typename G>
concept DirectedGraph = std::same_as<G, Dag> || std::same_as<G, Pdag>;

/// first -> collider <- second, where the two are not adjacent and `first` is the lower.
struct VStructure {
  Index first;
  Index collider;
  Index second;

  friend bool operator==(const VStructure&, const VStructure&) = default;
};

/// In the order of their colliders.
template <DirectedGraph G>
[[nodiscard]] std::vector<VStructure> v_structures(const G& graph) {
  const Pdag mixed{graph};
  std::vector<VStructure> found;
  for (Index collider = 0; collider < graph.size(); ++collider) {
    std::vector<Index> parents(graph.parents(collider).begin(), graph.parents(collider).end());
    std::sort(parents.begin(), parents.end());
    for (auto first = parents.begin(); first != parents.end(); ++first) {
      for (auto second = first + 1; second != parents.end(); ++second) {
        if (!mixed.is_adjacent(*first, *second)) found.push_back({*first, collider, *second});
      }
    }
  }
  return found;
}

namespace detail {

/// Whether one of Meek's four rules turns the edge a - b into a -> b.
inline bool is_compelled(const Pdag& graph, Index a, Index b) noexcept {
  for (const Index parent : graph.parents(a)) {
    if (!graph.is_adjacent(parent, b)) return true;
  }
  for (const Index c : graph.parents(b)) {
    if (graph.has_arc(a, c)) return true;
    if (!graph.is_adjacent(a, c)) continue;
    for (const Index d : graph.parents(b)) {
      if (d != c && graph.has_edge(a, c) && graph.has_edge(a, d) && !graph.is_adjacent(c, d)) return true;
    }
    for (const Index d : graph.parents(c)) {
      if (graph.has_edge(a, d) && d != b && !graph.is_adjacent(d, b)) return true;
    }
  }
  return false;
}

}  // namespace detail

/// Directs every edge that must be, to avoid a cycle or a new v-structure.
inline void apply_meek_rules(Pdag& graph) {
  PlainVector<Index> open;
  VertexFlags is_open(graph.size());
  const auto reopen = [&](Index vertex) {
    if (std::exchange(is_open[vertex], std::uint8_t{1}) == 0) open.push_back(vertex);
  };
  for (Index vertex = 0; vertex < graph.size(); ++vertex) reopen(vertex);
  // NOLINTNEXTLINE(modernize-loop-convert): the queue grows.
  for (std::size_t next = 0; next < open.size(); ++next) {
    const Index vertex = open[next];
    is_open[vertex] = 0;
    for (std::size_t slot = graph.neighbours(vertex).size(); slot-- > 0;) {
      Index from = vertex;
      Index to = graph.neighbours(vertex)[slot];
      if (!detail::is_compelled(graph, from, to)) std::swap(from, to);
      if (from != vertex && !detail::is_compelled(graph, from, to)) continue;
      graph.set_arc(from, to);
      reopen(from);
      reopen(to);
      for (const Index child : graph.children(to)) reopen(child);
    }
  }
}

/// The class of a DAG: an arc where all equivalent DAGs agree, and else an edge (Chickering).
template <std::same_as<Dag> G>
[[nodiscard]] Pdag cpdag(const G& dag) {
  const Pdag arcs{dag};
  Pdag pattern{dag.size()};
  PlainVector<Index> ranks(dag.size());
  Index rank = 0;
  for (const Index child : topological_order(dag)) {
    ranks[child] = rank++;
    const std::span<const Index> parents = dag.parents(child);
    if (parents.empty()) continue;
    const Index last = *std::ranges::max_element(parents, {}, [&](Index parent) { return ranks[parent]; });
    const bool are_all_compelled =
        std::ranges::any_of(pattern.parents(last), [&](Index above) { return !arcs.has_arc(above, child); }) ||
        std::ranges::any_of(parents,
                            [&](Index parent) { return parent != last && !arcs.has_arc(parent, last); });
    for (const Index parent : parents)
      are_all_compelled || pattern.has_arc(parent, last) ? pattern.set_arc(parent, child)
                                                         : pattern.set_edge(parent, child);
  }
  return pattern;
}

/// A DAG with the graph's skeleton, arcs and v-structures, or nothing if there is none (Dor and Tarsi).
template <std::same_as<Pdag> G>
[[nodiscard]] std::optional<Dag> consistent_extension(G graph) {
  // Such a vertex can come last, with all its edges turned towards it.
  const auto is_sink = [&](Index vertex) {
    const auto sees_all = [&](Index neighbour) {
      const auto is_seen = [&](Index other) {
        return other == neighbour || graph.is_adjacent(neighbour, other);
      };
      return std::ranges::all_of(graph.neighbours(vertex), is_seen) &&
             std::ranges::all_of(graph.parents(vertex), is_seen);
    };
    return graph.children(vertex).empty() && std::ranges::all_of(graph.neighbours(vertex), sees_all);
  };
  IndexLists families;  // The parents, then the vertex.
  VertexFlags is_placed(graph.size());
  PlainVector<Index> open;
  for (Index vertex = 0; vertex < graph.size(); ++vertex) open.push_back(vertex);
  while (!open.empty()) {
    const Index vertex = open.back();
    open.pop_back();
    if (is_placed[vertex] != 0 || !is_sink(vertex)) continue;
    is_placed[vertex] = 1;
    while (!graph.parents(vertex).empty() || !graph.neighbours(vertex).empty()) {
      const Index parent =
          graph.parents(vertex).empty() ? graph.neighbours(vertex).back() : graph.parents(vertex).back();
      graph.disconnect(parent, vertex);
      families.push(parent);
      open.push_back(parent);
    }
    families.push(vertex);
    families.close();
  }
  if (families.size() < graph.size()) return std::nullopt;
  Dag dag{graph.size()};
  for (Index family = families.size(); family-- > 0;)
    static_cast<void>(
        dag.set_parents(families[family].back(), families[family].first(families[family].size() - 1)));
  return dag;
}

/// The number of pairs of vertices that the graphs join differently. For DAGs as classes, compare their
/// `cpdag`s. Throws `InvalidArgument` if their sizes differ.
template <DirectedGraph A, DirectedGraph B>
[[nodiscard]] std::size_t structural_hamming_distance(const A& first, const B& second) {
  if (first.size() != second.size())
    detail::fail<InvalidArgument>({"one graph has ", first.size(), " vertices, and the other ", second.size()});
  const Pdag& a = Pdag{first};
  const Pdag& b = Pdag{second};
  std::size_t distance = 0;
  for (Index vertex = 0; vertex < a.size(); ++vertex) {
    for (const Index child : a.children(vertex)) distance += b.has_arc(vertex, child) ? 0U : 1U;
    for (const Index other : a.neighbours(vertex))
      distance += other < vertex && !b.has_edge(vertex, other) ? 1U : 0U;
    for (const Index child : b.children(vertex)) distance += a.is_adjacent(vertex, child) ? 0U : 1U;
    for (const Index other : b.neighbours(vertex))
      distance += other < vertex && !a.is_adjacent(vertex, other) ? 1U : 0U;
  }
  return distance;
}

/// Whether two DAGs state the same independencies. Throws `InvalidArgument` if their sizes differ.
template <std::same_as<Dag> G>
[[nodiscard]] bool markov_equivalent(const G& a, const G& b) {
  return structural_hamming_distance(cpdag(a), cpdag(b)) == 0;
}

}  // namespace sepset
