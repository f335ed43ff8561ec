#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "sepset/learn/search/climber.hpp"

namespace sepset::learning {

/// For each vertex, the few that a search over orders tries as its parents.
template <ScorePolicy Score>
class Candidates {
 public:
  explicit Candidates(FamilyScorer<Score>& scorer)
      : scorer_(scorer), space_(scorer.space), sets_(space_.size()) {}

  [[nodiscard]] ParentSets sets() {
    for (std::vector<Index>& own : sets_) own = sorted_set(std::move(own));
    return sets_;
  }

  /// Each vertex's Markov blanket in the current graph, and the `promising` parents that would gain most.
  void add_around(const Climber<Score>& climber, std::size_t promising) {
    std::vector<Index> all(space_.size());
    for (Index child = 0; child < space_.size(); ++child) {
      for (const Index parent : climber.parents()[child]) {
        offer(parent, child);
        for (const Index other : climber.parents()[child]) offer(parent, other);
      }
      std::iota(all.begin(), all.end(), 0);
      const auto last = all.begin() + static_cast<std::ptrdiff_t>(std::min(promising, all.size()));
      std::ranges::partial_sort(all, last, {}, [&](Index parent) {
        return std::pair{-climber.gain(parent, child), parent};
      });
      for (auto parent = all.begin(); parent != last; ++parent) offer(*parent, child);
    }
  }

  /// Families grown from each of a vertex's best single parents, whatever the current graph. They show a parent
  /// that helps only beside the right other one, such as a switch between two causes. It scores about
  /// 2 `starts` families for each pair of vertices.
  void add_grown_families(std::size_t starts) {
    ParentSets found(space_.size());
    space_.for_each(space_.size(), space_.size(), [&](Counter<>& counter, Index child) {
      std::size_t left = starts;
      for (const Index first : helpful_parents(counter, child, space_.required()[child])) {
        if (std::ranges::count(found[child], first) > 0) continue;
        if (left-- == 0) break;
        std::vector<Index> parents = space_.required()[child];
        parents.push_back(first);
        for (int added = 0; added < 2; ++added) {
          const std::vector<Index> further = helpful_parents(counter, child, parents);
          if (further.empty()) break;
          parents.push_back(further[0]);
        }
        found[child].insert(found[child].end(), parents.begin(), parents.end());
      }
    });
    for (Index child = 0; child < space_.size(); ++child) {
      for (const Index parent : found[child]) offer(parent, child);
    }
  }

 private:
  void offer(Index a, Index b) {
    if (space_.allows(a, b)) sets_[b].push_back(a);
    if (space_.allows(b, a)) sets_[a].push_back(b);
  }

  /// Those that would raise the family's score, the best first.
  std::vector<Index> helpful_parents(Counter<>& counter, Index child, const std::vector<Index>& parents) const {
    const double least = scorer_.score(counter, child, parents) + scorer_.margin();
    std::vector<Index> helpful;
    std::vector<double> scores(space_.size());
    for (Index other = 0; other < space_.size() && parents.size() < space_.max_parents(); ++other) {
      if (!space_.allows(other, child) || std::ranges::count(parents, other) > 0) continue;
      scores[other] = scorer_.score(counter, child, parents, other);
      if (scores[other] > least) helpful.push_back(other);
    }
    std::ranges::sort(helpful, {}, [&](Index other) { return std::pair{-scores[other], other}; });
    return helpful;
  }

  const FamilyScorer<Score>& scorer_;
  SearchSpace<>& space_;
  ParentSets sets_;
};

}  // namespace sepset::learning
