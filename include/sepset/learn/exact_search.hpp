#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "sepset/learn/search/family_scorer.hpp"

namespace sepset {

namespace learning {

/// A set of parents as bits over some list of candidates.
struct ScoredSet {
  double score;
  std::uint32_t bits;
};

/// Scores the required parents with each subset of the candidates, up to the limit on parents. It leaves out
/// the supersets of any whose ceiling is below `floor`. `score(parents)` is called in lexicographic order.
template <ScorePolicy Score, typename ScoreOf>
void for_each_parent_set(const FamilyScorer<Score>& scorer, Index child, std::span<const Index> candidates,
                         Index limit, double floor, const ScoreOf& visit) {
  std::vector<Index> parents = scorer.space.required()[child];
  const auto extend = [&](const auto& self, std::size_t first, std::uint32_t bits,
                          double configurations) -> void {
    visit(parents, bits);
    for (std::size_t next = first; next < candidates.size() && parents.size() < limit; ++next) {
      const double more = configurations * scorer.space.states(candidates[next]);
      if (scorer.ceiling(child, more) < floor) continue;
      parents.push_back(candidates[next]);
      self(self, next + 1, bits | 1U << next, more);
      parents.pop_back();
    }
  };
  double configurations = 1;
  for (const Index parent : parents) configurations *= scorer.space.states(parent);
  extend(extend, 0, 0, configurations);
}

/// Those that may be parents and need not be.
inline std::vector<Index> optional_parents(const SearchSpace<>& space, Index child) {
  std::vector<Index> parents;
  for (Index parent = 0; parent < space.size(); ++parent) {
    if (space.allows(parent, child) && !space.requires_arc(parent, child)) parents.push_back(parent);
  }
  return parents;
}

}  // namespace learning

/// The DAG of highest score, by dynamic programming over subsets (Silander and Myllymaki), in 8 * 2^n bytes.
/// `learn` throws `InvalidArgument` for more than 27 variables, or more than 50 million parent sets; a limit on
/// parents brings those down. If the progress callback stops it, it throws `SearchFailed`.
template <ScorePolicy Score = Bic>
class ExactSearch {
 public:
  /// It makes no random choice, so it ignores the seed.
  explicit ExactSearch(Score score = {}, SearchOptions options = {})
      : score_(std::move(score)), options_(std::move(options)) {}

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    if (data.variables().size() > 27)
      detail::fail<InvalidArgument>(
          {"exact search takes at most 27 variables, and the data has ", data.variables().size()});
    learning::SearchSpace<> space{data, options_};
    learning::FamilyScorer<Score> scorer{space, score_};
    const std::vector<std::vector<learning::ScoredSet>> sets = useful_sets(scorer);
    const auto best_within = [&](Index child, std::uint32_t allowed) {
      return *std::ranges::find_if(sets[child],
                                   [&](const learning::ScoredSet& set) { return (set.bits & ~allowed) == 0; });
    };
    std::vector<double> best(std::size_t{1} << space.size());
    const auto best_sink = [&](std::uint32_t subset) {
      std::pair<double, Index> sink{-HUGE_VAL, static_cast<Index>(std::countr_zero(subset))};
      for (std::uint32_t rest = subset; rest != 0; rest &= rest - 1) {
        const auto vertex = static_cast<Index>(std::countr_zero(rest));
        const std::uint32_t others = subset ^ 1U << vertex;
        if (best[others] + sets[vertex][0].score <= sink.first) continue;
        if (const double score = best[others] + best_within(vertex, others).score;
            score > sink.first + scorer.margin())
          sink = {score, vertex};
      }
      return sink;
    };
    for (std::uint32_t subset = 1; subset < best.size(); ++subset) {
      best[subset] = best_sink(subset).first;
      if (subset % 65536 == 0 && !detail::goes_on(options_.progress, subset, best[subset]))
        detail::fail<SearchFailed>({"the exact search was stopped before it had a graph"});
    }
    learning::ParentSets parents(space.size());
    for (auto subset = static_cast<std::uint32_t>(best.size() - 1); subset != 0;) {
      const Index sink = best_sink(subset).second;
      subset ^= 1U << sink;
      for (std::uint32_t bits = best_within(sink, subset).bits; bits != 0; bits &= bits - 1)
        parents[sink].push_back(static_cast<Index>(std::countr_zero(bits)));
    }
    return space.to_columns(parents);
  }

 private:
  /// For each vertex, the sets that beat all their subsets, the best first; their bits are vertices.
  static std::vector<std::vector<learning::ScoredSet>> useful_sets(learning::FamilyScorer<Score>& scorer) {
    learning::SearchSpace<>& space = scorer.space;
    std::vector<double> floors;
    std::size_t count = 0;
    for (Index child = 0; child < space.size(); ++child) {
      floors.push_back(scorer.cached(child, space.required()[child]));
      learning::for_each_parent_set(
          scorer, child, learning::optional_parents(space, child), space.max_parents(), floors[child],
          [&](const auto& /*parents*/, std::uint32_t /*bits*/) {
            if (++count > 50'000'000)
              detail::fail<InvalidArgument>(
                  {"exact search would score over 50 million parent sets; set a lower max_parents"});
          });
    }
    std::vector<std::vector<learning::ScoredSet>> sets(space.size());
    space.for_each(space.size(), count, [&](Counter<>& counter, Index child) {
      std::vector<learning::ScoredSet> all;
      learning::for_each_parent_set(scorer, child, learning::optional_parents(space, child),
                                    space.max_parents(), floors[child],
                                    [&](const std::vector<Index>& parents, std::uint32_t optional) {
                                      learning::ScoredSet set{scorer.score(counter, child, parents), 0};
                                      for (const Index parent : parents) set.bits |= 1U << parent;
                                      if (optional == 0 || set.score > floors[child] + scorer.margin())
                                        all.push_back(set);
                                    });
      std::ranges::stable_sort(all, std::greater{}, &learning::ScoredSet::score);
      for (const learning::ScoredSet& set : all) {
        if (std::ranges::none_of(
                sets[child], [&](const learning::ScoredSet& better) { return (better.bits & ~set.bits) == 0; }))
          sets[child].push_back(set);
      }
      sets[child].push_back({-HUGE_VAL, 0});  // For subsets that lack a required parent.
    });
    return sets;
  }

  Score score_;
  SearchOptions options_;
};

}  // namespace sepset
