#pragma once

#include <algorithm>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "sepset/graph/dag.hpp"
#include "sepset/graph/undirected_graph.hpp"

namespace sepset {

/// A partially directed graph on vertices 0, 1, ...: a chain graph, or a class of equivalent DAGs.
/// Two vertices have at most one arc or edge between them. Lists of vertices are in no particular order.
class Pdag {
 public:
  Pdag() = default;
  explicit Pdag(Index vertices) : parents_(vertices), children_(vertices), neighbours_(vertices) {}
  explicit Pdag(const Dag& dag) : Pdag(dag.size()) {
    for (Index vertex = 0; vertex < size(); ++vertex) {
      parents_[vertex].assign(dag.parents(vertex));
      children_[vertex].assign(dag.children(vertex));
    }
  }

  [[nodiscard]] Index size() const noexcept { return to_index(parents_.size()); }
  [[nodiscard]] std::span<const Index> parents(Index vertex) const noexcept { return parents_[vertex]; }
  [[nodiscard]] std::span<const Index> children(Index vertex) const noexcept { return children_[vertex]; }
  /// Along undirected edges.
  [[nodiscard]] std::span<const Index> neighbours(Index vertex) const noexcept { return neighbours_[vertex]; }

  [[nodiscard]] bool has_arc(Index from, Index to) const noexcept {
    return holds(children_[from], to, parents_[to], from);
  }
  [[nodiscard]] bool has_edge(Index a, Index b) const noexcept {
    return holds(neighbours_[a], b, neighbours_[b], a);
  }
  [[nodiscard]] bool is_adjacent(Index a, Index b) const noexcept {
    return has_edge(a, b) || has_arc(a, b) || has_arc(b, a);
  }

  /// Each replaces whatever joined the two. A loop is ignored, and a vertex out of range is an
  /// `InvalidArgument`.
  void set_arc(Index from, Index to) {
    disconnect(from, to);
    if (from == to) return;
    children_[from].push_back(to);
    parents_[to].push_back(from);
  }
  void set_edge(Index a, Index b) {
    disconnect(a, b);
    if (a == b) return;
    neighbours_[a].push_back(b);
    neighbours_[b].push_back(a);
  }
  void disconnect(Index a, Index b) {
    detail::require_vertices({a, b}, size());
    if (has_edge(a, b)) unlink(neighbours_[a], b, neighbours_[b], a);
    if (has_arc(a, b)) unlink(children_[a], b, parents_[b], a);
    if (has_arc(b, a)) unlink(children_[b], a, parents_[a], b);
  }

 private:
  using List = PlainVector<Index>;

  /// Searches the shorter of two lists that mirror each other.
  static bool holds(const List& first, Index in_first, const List& second, Index in_second) noexcept {
    const bool is_first = first.size() <= second.size();
    const List& list = is_first ? first : second;
    return std::find(list.begin(), list.end(), is_first ? in_first : in_second) != list.end();
  }

  static void unlink(List& first, Index in_first, List& second, Index in_second) noexcept {
    for (const auto& [list, item] : {std::pair{&first, in_first}, std::pair{&second, in_second}}) {
      Index* place = &list->back();
      while (*place != item) --place;
      *place = list->back();
      list->pop_back();
    }
  }

  std::vector<List> parents_;
  std::vector<List> children_;
  std::vector<List> neighbours_;
};

/// A DAG, an undirected graph or a chain graph. The algorithms see each as a graph with arcs and edges.
template <typename G>
concept MixedGraph = std::same_as<G, Dag> || std::same_as<G, UndirectedGraph> || std::same_as<G, Pdag>;

namespace detail {

template <MixedGraph G>
constexpr std::span<const Index> parents_in([[maybe_unused]] const G& graph,
                                            [[maybe_unused]] Index vertex) noexcept {
  if constexpr (!std::same_as<G, UndirectedGraph>) return graph.parents(vertex);
  return {};
}
template <MixedGraph G>
constexpr std::span<const Index> children_in([[maybe_unused]] const G& graph,
                                             [[maybe_unused]] Index vertex) noexcept {
  if constexpr (!std::same_as<G, UndirectedGraph>) return graph.children(vertex);
  return {};
}
template <MixedGraph G>
constexpr std::span<const Index> neighbours_in([[maybe_unused]] const G& graph,
                                               [[maybe_unused]] Index vertex) noexcept {
  if constexpr (!std::same_as<G, Dag>) return graph.neighbours(vertex);
  return {};
}

}  // namespace detail

/// Writes "{0 -> 1, 1 - 2}": the arcs and edges, by vertex numbers. `to_dot` gives a picture with names.
template <MixedGraph G>
std::ostream& operator<<(std::ostream& out, const G& graph) {
  const char* separator = "";
  out << '{';
  for (Index vertex = 0; vertex < graph.size(); ++vertex) {
    for (const Index parent : detail::parents_in(graph, vertex))
      out << std::exchange(separator, ", ") << parent << " -> " << vertex;
    for (const Index other : detail::neighbours_in(graph, vertex)) {
      if (other < vertex) out << std::exchange(separator, ", ") << other << " - " << vertex;
    }
  }
  return out << '}';
}

}  // namespace sepset
