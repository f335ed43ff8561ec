#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "sepset/graph/vertices.hpp"

namespace sepset {

/// A directed acyclic graph on vertices 0, 1, ... Parents keep the order they were given in.
/// Edits throw `InvalidArgument` for a vertex out of range. Everything here also runs at compile time.
class Dag {
 public:
  constexpr Dag() = default;
  constexpr explicit Dag(Index vertices) : parents_(vertices), children_(vertices), marks_(vertices) {}

  [[nodiscard]] constexpr Index size() const noexcept { return to_index(parents_.size()); }
  [[nodiscard]] constexpr std::size_t arc_count() const noexcept { return arc_count_; }
  [[nodiscard]] constexpr std::span<const Index> parents(Index vertex) const noexcept {
    return parents_[vertex];
  }
  [[nodiscard]] constexpr std::span<const Index> children(Index vertex) const noexcept {
    return children_[vertex];
  }

  [[nodiscard]] constexpr bool has_arc(Index parent, Index child) const noexcept {
    for (const Index other : parents_[child]) {
      if (other == parent) return true;
    }
    return false;
  }

  constexpr Index add_vertex() {
    parents_.emplace_back();
    children_.emplace_back();
    marks_.push_back(0);
    return size() - 1;
  }

  /// Adds the arc unless it would close a cycle, and says whether the graph now has it.
  [[nodiscard]] constexpr bool add_arc(Index parent, Index child) {
    detail::require_vertices({parent, child}, size());
    if (has_arc(parent, child)) return true;
    if (reaches(child, parent)) return false;
    link(parent, child);
    return true;
  }

  /// Says whether there was such an arc.
  constexpr bool remove_arc(Index parent, Index child) {
    detail::require_vertices({parent, child}, size());
    if (!erase(parents_[child], parent)) return false;
    erase(children_[parent], child);
    --arc_count_;
    return true;
  }

  /// Replaces a vertex's parents by these distinct ones and returns `no_index`. If one of them would close a
  /// cycle, changes nothing and returns that one.
  [[nodiscard]] constexpr Index set_parents(Index child, std::span<const Index> parents) {
    detail::require_vertices({child}, size());
    detail::require_vertices(parents, size());
    if (std::equal(parents.begin(), parents.end(), parents_[child].begin(), parents_[child].end()))
      return no_index;
    for (const Index parent : parents) {
      if (!has_arc(parent, child) && reaches(child, parent)) return parent;
    }
    PlainVector<Index> kept;
    kept.swap(parents_[child]);
    for (const Index parent : parents) {
      if (erase(kept, parent)) {
        parents_[child].push_back(parent);
      } else {
        link(parent, child);
      }
    }
    for (const Index dropped : kept) erase(children_[dropped], child);
    arc_count_ -= kept.size();
    return no_index;
  }

 private:
  static constexpr bool erase(PlainVector<Index>& list, Index item) {
    std::size_t kept = 0;
    for (const Index other : list) {
      if (other != item) list[kept++] = other;
    }
    if (kept == list.size()) return false;
    list.pop_back();
    return true;
  }

  constexpr void link(Index parent, Index child) {
    parents_[child].push_back(parent);
    children_[parent].push_back(child);
    ++arc_count_;
  }

  /// Searches down from `from` and up from `to` in turns, so it costs only twice the smaller search:
  /// a long chain is built in linear time from either end.
  constexpr bool reaches(Index from, Index to) {
    if (from == to) return true;
    if (children_[from].empty() || parents_[to].empty()) return false;
    search_ += 2;
    std::array<PlainVector<Index>, 2> open{PlainVector<Index>(1, from), PlainVector<Index>(1, to)};
    std::array<std::size_t, 2> work{children_[from].size(), parents_[to].size()};
    marks_[from] = search_;
    marks_[to] = search_ + 1;
    while (!open[0].empty() && !open[1].empty()) {
      const std::size_t side = work[0] <= work[1] ? 0 : 1;
      const std::vector<PlainVector<Index>>& next = side == 0 ? children_ : parents_;
      const Index vertex = open[side].back();
      open[side].pop_back();
      for (const Index other : next[vertex]) {
        if (marks_[other] == search_ + 1 - side) return true;
        if (marks_[other] == search_ + side) continue;
        marks_[other] = search_ + side;
        open[side].push_back(other);
        work[side] += 1 + next[other].size();
      }
    }
    return false;
  }

  std::vector<PlainVector<Index>> parents_;
  std::vector<PlainVector<Index>> children_;
  PlainVector<std::size_t> marks_;
  std::size_t search_ = 0;
  std::size_t arc_count_ = 0;
};

}  // namespace sepset
