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
    for (Index child = 0; child < size(); ++child) {
      for (const Index parent : dag.parents(child)) link(children_, parent, parents_, child);
    }
  }

  [[nodiscard]] Index size() const noexcept { return to_index(parents_.size()); }
  [[nodiscard]] std::span<const Index> parents(Index vertex) const noexcept {
    return parents_[vertex].vertices;
  }
  [[nodiscard]] std::span<const Index> children(Index vertex) const noexcept {
    return children_[vertex].vertices;
  }
  /// Along undirected edges.
  [[nodiscard]] std::span<const Index> neighbours(Index vertex) const noexcept {
    return neighbours_[vertex].vertices;
  }

  [[nodiscard]] bool has_arc(Index from, Index to) const noexcept {
    return find(children_, from, parents_, to) != no_index;
  }
  [[nodiscard]] bool has_edge(Index a, Index b) const noexcept {
    return find(neighbours_, a, neighbours_, b) != no_index;
  }
  [[nodiscard]] bool is_adjacent(Index a, Index b) const noexcept {
    return has_edge(a, b) || has_arc(a, b) || has_arc(b, a);
  }

  /// Each replaces whatever joined the two. A loop is ignored, and a vertex out of range is an
  /// `InvalidArgument`.
  void set_arc(Index from, Index to) {
    disconnect(from, to);
    if (from != to) link(children_, from, parents_, to);
  }
  void set_edge(Index a, Index b) {
    disconnect(a, b);
    if (a != b) link(neighbours_, a, neighbours_, b);
  }
  void disconnect(Index a, Index b) {
    detail::require_vertices({a, b}, size());
    unlink(neighbours_, a, neighbours_, b);
    unlink(children_, a, parents_, b);
    unlink(children_, b, parents_, a);
  }

 private:
  /// Each arc or edge stands in two lists, and knows its place in the other, so a hub loses one in constant
  /// time.
  struct List {
    PlainVector<Index> vertices;
    PlainVector<Index> mirrors;
  };
  using Lists = std::vector<List>;

  /// Where `b` stands in `out[a]`, or `no_index`. It searches the shorter of that and its mirror, `in[b]`.
  static Index find(const Lists& out, Index a, const Lists& in, Index b) noexcept {
    const bool is_out = out[a].vertices.size() <= in[b].vertices.size();
    const List& list = is_out ? out[a] : in[b];
    for (Index place = 0; place < list.vertices.size(); ++place) {
      if (list.vertices[place] == (is_out ? b : a)) return is_out ? place : list.mirrors[place];
    }
    return no_index;
  }

  static void link(Lists& out, Index a, Lists& in, Index b) {
    out[a].mirrors.push_back(to_index(in[b].vertices.size()));
    in[b].mirrors.push_back(to_index(out[a].vertices.size()));
    out[a].vertices.push_back(b);
    in[b].vertices.push_back(a);
  }

  static void unlink(Lists& out, Index a, Lists& in, Index b) noexcept {
    const Index place = find(out, a, in, b);
    if (place == no_index) return;
    const Index mirror = out[a].mirrors[place];
    erase(out[a], place, in);
    erase(in[b], mirror, out);
  }

  /// The last entry takes the place.
  static void erase(List& list, Index place, Lists& mirrored) noexcept {
    if (place + 1 < list.vertices.size()) {
      list.vertices[place] = list.vertices.back();
      list.mirrors[place] = list.mirrors.back();
      mirrored[list.vertices[place]].mirrors[list.mirrors[place]] = place;
    }
    list.vertices.pop_back();
    list.mirrors.pop_back();
  }

  Lists parents_;
  Lists children_;
  Lists neighbours_;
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
