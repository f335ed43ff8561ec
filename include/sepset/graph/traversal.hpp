#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <vector>

#include "sepset/graph/pdag.hpp"

namespace sepset {

/// One flag per vertex.
using VertexFlags = PlainVector<std::uint8_t>;

/// Flags everything that `next(vertex)` leads to from the vertices already flagged. Linear, without recursion.
template <std::invocable<Index> Next>
constexpr void flag_reachable(VertexFlags& flags, const Next& next) {
  PlainVector<Index> open(flags.size());
  std::size_t count = 0;
  for (Index vertex = 0; vertex < flags.size(); ++vertex) {
    open[count] = vertex;
    count += flags[vertex] != 0 ? 1U : 0U;
  }
  while (count > 0) {
    for (const Index other : next(open[--count])) {
      if (flags[other] != 0) continue;
      flags[other] = 1;
      open[count++] = other;
    }
  }
}

/// The flagged vertices, in increasing order.
[[nodiscard]] constexpr std::vector<Index> flagged(const VertexFlags& flags) {
  std::vector<Index> vertices;
  for (Index vertex = 0; vertex < flags.size(); ++vertex) {
    if (flags[vertex] != 0) vertices.push_back(vertex);
  }
  return vertices;
}

/// Throws `InvalidArgument` for a vertex that a graph of this size lacks.
[[nodiscard]] constexpr VertexFlags flags_of(Vertices vertices, Index size) {
  VertexFlags flags(size);
  detail::require_vertices(vertices, size);
  for (const Index vertex : vertices) flags[vertex] = 1;
  return flags;
}

namespace detail {

/// What one or more steps along `next` lead to.
template <std::invocable<Index> Next>
constexpr std::vector<Index> reached_from(Vertices vertices, Index size, const Next& next) {
  VertexFlags flags(size);
  for (const Index vertex : flagged(flags_of(vertices, size))) {
    for (const Index other : next(vertex)) flags[other] = 1;
  }
  flag_reachable(flags, next);
  return flagged(flags);
}

/// The vertices of an acyclic graph, each before those that `next` leads to.
template <std::invocable<Index> Next>
constexpr std::vector<Index> order_along(Index size, const Next& next) {
  PlainVector<Index> waiting(size);
  for (Index vertex = 0; vertex < size; ++vertex) {
    for (const Index other : next(vertex)) ++waiting[other];
  }
  std::vector<Index> order;
  for (Index vertex = 0; vertex < size; ++vertex) {
    if (waiting[vertex] == 0) order.push_back(vertex);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const Index other : next(order[done])) {
      if (--waiting[other] == 0) order.push_back(other);
    }
  }
  return order;
}

}  // namespace detail

/// The vertices with a directed path to one of these, in increasing order.
[[nodiscard]] constexpr std::vector<Index> ancestors(const Dag& dag, Vertices vertices) {
  return detail::reached_from(vertices, dag.size(), [&](Index vertex) { return dag.parents(vertex); });
}

/// The vertices with a directed path from one of these, in increasing order.
[[nodiscard]] constexpr std::vector<Index> descendants(const Dag& dag, Vertices vertices) {
  return detail::reached_from(vertices, dag.size(), [&](Index vertex) { return dag.children(vertex); });
}

/// The vertices, each after its parents.
[[nodiscard]] constexpr std::vector<Index> topological_order(const Dag& dag) {
  return detail::order_along(dag.size(), [&](Index vertex) { return dag.children(vertex); });
}

/// The undirected graph that joins each vertex to its parents, and those to each other.
[[nodiscard]] constexpr UndirectedGraph moral_graph(const Dag& dag) {
  UndirectedGraph moral{dag.size()};
  for (Index vertex = 0; vertex < dag.size(); ++vertex) {
    moral.add_clique(dag.parents(vertex));
    for (const Index parent : dag.parents(vertex)) moral.add_edge(parent, vertex);
  }
  return moral;
}

/// A vertex's parents, children and children's parents, in increasing order.
[[nodiscard]] constexpr std::vector<Index> markov_blanket(const Dag& dag, Index vertex) {
  VertexFlags member = flags_of({vertex}, dag.size());
  for (const Index parent : dag.parents(vertex)) member[parent] = 1;
  for (const Index child : dag.children(vertex)) {
    member[child] = 1;
    for (const Index parent : dag.parents(child)) member[parent] = 1;
  }
  member[vertex] = 0;
  return flagged(member);
}

}  // namespace sepset
