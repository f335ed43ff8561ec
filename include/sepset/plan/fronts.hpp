#pragma once

#include <algorithm>
#include <span>

#include "sepset/plan/bucket_tree.hpp"

namespace sepset::plan {

/// A bucket tree's maximal cliques, for families whose cost is polynomial in a clique's size. Each front
/// eliminates its first members together, and passes a square matrix over the others, and one more row, to its
/// parent. Children come before parents. The last front has no members, and takes the empty scopes.
class Fronts {
 public:
  struct Front {
    Index pivots = 0;
    Index parent = no_index;
    std::size_t rows = 0;     ///< Where its pivots' rows lie among those of all fronts.
    std::size_t message = 0;  ///< Where its matrix lies on a stack, in either pass.
  };

  std::size_t row_entries = 0;
  std::size_t stack_entries = 0;
  Index widest = 0;  ///< The front with the most members.
  double operations = 0;

  /// Members are listed by their `names`, in the order of elimination.
  SEPSET_NOINLINE Fronts(const Structure& structure, const BucketTree& tree, std::span<const Index> names)
      : children_(tree.size() + std::size_t{1}, tree.size()),
        scopes_(tree.size() + std::size_t{1}, structure.scopes.size()) {
    const Index root = tree.size();
    // A front is known by its first bucket, which has the whole clique.
    PlainVector<Index> heads(root + std::size_t{1}, root);
    PlainVector<Index> pivots(root + std::size_t{1});
    for (Index bucket = 0; bucket < root; ++bucket) {
      heads[bucket] = tree.absorber(bucket) == no_index ? bucket : heads[tree.absorber(bucket)];
      ++pivots[heads[bucket]];
    }
    LinkedLists below{root + std::size_t{1}, root};
    for (Index bucket = 0; bucket < root; ++bucket) {
      const Index above = heads[std::min(tree.parent(bucket), root)];
      if (above != heads[bucket]) below.push(above, heads[bucket]);
    }
    const PlainVector<Index> numbers = add_fronts(tree, below, pivots, names);
    for (Index scope = structure.scopes.size(); scope-- > 0;)
      scopes_.push(numbers[heads[std::min(tree.first_bucket(structure.scopes[scope]), root)]], scope);
  }

  [[nodiscard]] Index size() const noexcept { return members_.size(); }
  [[nodiscard]] const Front& operator[](Index front) const noexcept { return fronts_[front]; }
  [[nodiscard]] std::span<const Index> members(Index front) const noexcept { return members_[front]; }
  [[nodiscard]] std::span<const Index> separator(Index front) const noexcept {
    return members_[front].subspan(fronts_[front].pivots);
  }
  [[nodiscard]] const LinkedLists& children() const noexcept { return children_; }
  /// The structure's scopes that each front is the first to hold.
  [[nodiscard]] const LinkedLists& scopes() const noexcept { return scopes_; }

 private:
  /// Depth first, so that a stack holds the messages. Returns the front of each first bucket.
  PlainVector<Index> add_fronts(const BucketTree& tree, const LinkedLists& below, std::span<const Index> pivots,
                                std::span<const Index> names) {
    struct Visit {
      Index head;
      Index next_child;
      std::size_t message;
    };
    PlainVector<Index> numbers(pivots.size());
    PlainVector<Index> ranks;
    std::size_t top = 0;
    for (PlainVector<Visit> path(1, {tree.size(), below.first(tree.size()), 0}); !path.empty();) {
      const Visit visit = path.back();
      if (visit.next_child != no_index) {
        path.back().next_child = below.next(visit.next_child);
        path.push_back({visit.next_child, below.first(visit.next_child), top});
        continue;
      }
      path.pop_back();
      const Index front = numbers[visit.head] = size();
      ranks.clear();
      if (visit.head < tree.size()) {
        ranks.push_back(visit.head);
        for (const Index variable : tree.separator(visit.head)) ranks.push_back(tree.rank(variable));
      }
      std::sort(ranks.begin(), ranks.end());
      for (const Index rank : ranks) members_.push(names[tree.order()[rank]]);
      members_.close();
      fronts_.push_back({pivots[visit.head], no_index, row_entries, visit.message});
      for (Index child = below.first(visit.head); child != no_index; child = below.next(child)) {
        fronts_[numbers[child]].parent = front;
        children_.push(front, numbers[child]);
      }
      const std::size_t side = ranks.size() + 1;
      const std::size_t left = side - pivots[visit.head];
      row_entries += pivots[visit.head] * side;
      stack_entries = std::max(stack_entries, top = visit.message + left * left);
      operations += static_cast<double>(side * side) * (pivots[visit.head] + 1.0);
      if (ranks.size() > members_[widest].size()) widest = front;
    }
    return numbers;
  }

  IndexLists members_;
  PlainVector<Front> fronts_;
  LinkedLists children_;
  LinkedLists scopes_;
};

}  // namespace sepset::plan
