#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sepset/graph/traversal.hpp"

// Separation in a DAG (d-separation), an undirected graph, and a chain graph (by the
// Lauritzen-Wermuth-Frydenberg reading). All take linear time without recursion. A vertex that is given is
// separated from everything.
namespace sepset {

namespace detail {

/// Bayes ball, in Studeny's form for chain graphs. A section is a run of undirected edges; a walk is active if
/// exactly those of its sections that it enters and leaves against arrowheads hold a given vertex.
template <MixedGraph G>
class ActiveWalks {
 public:
  constexpr ActiveWalks(const G& graph, Vertices from, Vertices given)
      : given_(flags_of(given, graph.size())), previous_(modes * graph.size(), unseen) {
    for (const Index vertex : flagged(flags_of(from, graph.size()))) enter(vertex, from_tail, modes * vertex);
    // NOLINTNEXTLINE(modernize-loop-convert): the queue grows.
    for (std::size_t next = 0; next < queue_.size(); ++next) {
      const std::size_t state = queue_[next];
      const Index vertex = to_index(state / modes);
      const std::size_t mode = state % modes;
      for (const Index other : neighbours_in(graph, vertex)) enter(other, mode, state);
      for (const Index child : mode == blocked ? Vertices{} : Vertices{children_in(graph, vertex)})
        enter(child, from_head, state);
      for (const Index parent : mode == from_head ? Vertices{} : Vertices{parents_in(graph, vertex)})
        enter(parent, from_tail, state);
    }
  }

  [[nodiscard]] constexpr bool reaches(Index vertex) const noexcept {
    return previous_[modes * vertex + from_tail] != unseen || previous_[modes * vertex + from_head] != unseen;
  }

  /// A shortest active walk to one of these, or nothing.
  [[nodiscard]] constexpr std::vector<Index> walk_to(Vertices ends) const {
    const VertexFlags is_end = flags_of(ends, to_index(given_.size()));
    std::vector<Index> walk;
    for (std::size_t state : queue_) {
      if (state % modes == blocked || is_end[state / modes] == 0) continue;
      for (walk.push_back(to_index(state / modes)); previous_[state] != state; state = previous_[state])
        walk.push_back(to_index(previous_[state] / modes));
      break;
    }
    std::reverse(walk.begin(), walk.end());
    return walk;
  }

 private:
  // How the current section was entered; `blocked` is from an arrowhead, with a given vertex since.
  static constexpr std::size_t from_tail = 0;
  static constexpr std::size_t from_head = 1;
  static constexpr std::size_t blocked = 2;
  static constexpr std::size_t modes = 3;
  static constexpr std::size_t unseen = dynamic;

  constexpr void enter(Index vertex, std::size_t mode, std::size_t from) {
    if (given_[vertex] != 0 && mode == from_tail) return;
    const std::size_t state = modes * vertex + (given_[vertex] != 0 ? blocked : mode);
    if (previous_[state] != unseen) return;
    previous_[state] = from;
    queue_.push_back(state);
  }

  VertexFlags given_;
  PlainVector<std::size_t> previous_;
  PlainVector<std::size_t> queue_;
};

}  // namespace detail

/// Whether `given` blocks every path between `a` and `b`. Throws `InvalidArgument` for a vertex out of range.
template <MixedGraph G>
[[nodiscard]] constexpr bool separated(const G& graph, Vertices a, Vertices b, Vertices given = {}) {
  return detail::ActiveWalks<G>{graph, a, given}.walk_to(b).empty();
}

/// `separated`, by its usual name for a DAG.
[[nodiscard]] constexpr bool d_separated(const Dag& dag, Vertices a, Vertices b, Vertices given = {}) {
  return separated(dag, a, b, given);
}

/// Why they are not separated: a path from `a` to `b` that is not blocked, or nothing if there is none.
/// In a chain graph it may pass a vertex twice, on its way to a given one and back.
template <MixedGraph G>
[[nodiscard]] std::vector<Index> active_path(const G& graph, Vertices a, Vertices b, Vertices given = {}) {
  std::vector<Index> walk = detail::ActiveWalks<G>{graph, a, given}.walk_to(b);
  if constexpr (std::same_as<G, Dag>) {
    // What is left of a detour to a given descendant is its collider.
    PlainVector<std::size_t> last_visit(graph.size());
    for (std::size_t i = 0; i < walk.size(); ++i) last_visit[walk[i]] = i;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < walk.size(); i = last_visit[walk[i]] + 1) walk[kept++] = walk[i];
    walk.resize(kept);
  }
  return walk;
}

/// All vertices that `given` separates from `a`, other than those given, in increasing order.
template <MixedGraph G>
[[nodiscard]] std::vector<Index> separated_from(const G& graph, Vertices a, Vertices given = {}) {
  const detail::ActiveWalks<G> walks{graph, a, given};
  VertexFlags flags = flags_of(given, graph.size());
  for (Index vertex = 0; vertex < graph.size(); ++vertex)
    flags[vertex] = flags[vertex] == 0 && !walks.reaches(vertex) ? 1 : 0;
  return flagged(flags);
}

}  // namespace sepset
