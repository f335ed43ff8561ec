#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/graph/equivalence.hpp"
#include "sepset/learn/search/climber.hpp"

// Searches by tests of independence. A pair is independent if a test's p-value is above `significance`.
namespace sepset {

namespace learning {

template <IndependenceTest Test>
TestResult test_vertices(const SearchSpace<>& space, const Test& test, Counter<>& counter, Index a, Index b,
                         std::span<const Index> given) {
  thread_local std::vector<Index> scope;
  scope.assign({space.column(a), space.column(b)});
  for (const Index vertex : given) scope.push_back(space.column(vertex));
  return test(counter, scope);
}

inline void require_significance(double significance) {
  detail::require_option(significance > 0 && significance < 1, "significance", "between 0 and 1", significance);
}

}  // namespace learning

/// PC-stable. It returns a CPDAG if the tests are consistent. If not, v-structures that contradict earlier
/// ones, in the order of names, are skipped. It cannot keep to a limit on parents, and refuses one. Its
/// time is exponential in the size of the conditioning sets, which `max_given` limits. A test leaves out the
/// rows that lack one of its variables.
template <IndependenceTest Test = GSquared>
class PcStable {
 public:
  /// Throws `InvalidArgument` for a limit on parents, or a significance outside (0, 1).
  explicit PcStable(Test test = {}, SearchOptions options = {})
      : test_(std::move(test)), options_(std::move(options)) {
    if (options_.constraints.max_parents != no_index)
      detail::fail<InvalidArgument>(
          {"PC cannot keep to a limit on parents; limit the variables that a test is given instead"});
    learning::require_significance(options_.significance);
  }

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Pdag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    learning::ParentSets adjacent(space.size());
    for (Index a = 0; a < space.size(); ++a) {
      for (Index b = 0; b < space.size(); ++b) {
        if (space.allows(a, b) || space.allows(b, a)) adjacent[a].push_back(b);
      }
    }
    Separators separators;
    for (std::size_t size = 0; size <= options_.max_given && thin(space, adjacent, size, separators);) ++size;
    return space.to_columns(orient(space, adjacent, separators));
  }

 private:
  using Separators = std::map<std::pair<Index, Index>, std::vector<Index>>;  // Those that are not empty.

  /// Removes the edges that a set of this size separates. Says whether to go on.
  bool thin(learning::SearchSpace<>& space, learning::ParentSets& adjacent, std::size_t size,
            Separators& separators) const {
    std::vector<std::vector<std::pair<Index, std::vector<Index>>>> removed(space.size());
    space.for_each(space.size(), space.size(), [&](Counter<>& counter, Index a) {
      for (const Index b : adjacent[a]) {
        if (b < a || space.requires_arc(a, b) || space.requires_arc(b, a)) continue;
        const auto separates = [&](std::span<const Index> given) {
          const bool is_independent =
              learning::test_vertices(space, test_, counter, a, b, given).p_value > options_.significance;
          if (is_independent) removed[a].emplace_back(b, std::vector<Index>(given.begin(), given.end()));
          return is_independent;
        };
        const auto separates_anew = [&](std::span<const Index> given) {
          return !std::ranges::includes(adjacent[a], given) && separates(given);
        };
        static_cast<void>(
            size == 0 ? separates({})
                      : learning::any_subset(learning::toggled(adjacent[a], b), size, separates) ||
                            learning::any_subset(learning::toggled(adjacent[b], a), size, separates_anew));
      }
    });
    learning::ParentSets gone(space.size());
    for (Index a = 0; a < space.size(); ++a) {
      for (auto& [b, given] : removed[a]) {
        gone[a].push_back(b);
        gone[b].push_back(a);
        if (size > 0) separators[{a, b}] = std::move(given);
      }
    }
    std::size_t ends = 0;
    std::size_t most = 0;
    for (Index a = 0; a < space.size(); ++a) {
      std::erase_if(adjacent[a], [&](Index b) { return std::ranges::binary_search(gone[a], b); });
      ends += adjacent[a].size();
      most = std::max(most, adjacent[a].size());
    }
    return detail::goes_on(options_.progress, size + 1, static_cast<double>(ends) / 2) && most > size + 1;
  }

  static Pdag orient(const learning::SearchSpace<>& space, const learning::ParentSets& adjacent,
                     const Separators& separators) {
    Pdag graph{space.size()};
    Dag arcs{space.size()};
    for (const bool is_required : {true, false}) {
      for (Index a = 0; a < space.size(); ++a) {
        for (const Index b : adjacent[a]) {
          if (is_required && space.requires_arc(a, b) && arcs.add_arc(a, b)) graph.set_arc(a, b);
          if (is_required || !space.allows(a, b) || graph.is_adjacent(a, b)) continue;
          space.allows(b, a) ? graph.set_edge(a, b) : arcs.add_arc(a, b) ? graph.set_arc(a, b) : void();
        }
      }
    }
    for (Index collider = 0; collider < space.size(); ++collider) {
      learning::any_subset(adjacent[collider], 2, [&](std::span<const Index> ends) {
        const auto found = separators.find({ends[0], ends[1]});
        const auto may_point = [&](Index end) {
          return graph.has_edge(end, collider) || graph.has_arc(end, collider);
        };
        // A pair that was never tested says nothing.
        if (graph.is_adjacent(ends[0], ends[1]) ||
            (!space.allows(ends[0], ends[1]) && !space.allows(ends[1], ends[0])) ||
            (found != separators.end() && std::ranges::count(found->second, collider) > 0) ||
            !std::ranges::all_of(ends, may_point))
          return false;
        for (const Index end : ends) {
          if (arcs.add_arc(end, collider)) graph.set_arc(end, collider);
        }
        return false;
      });
    }
    apply_meek_rules(graph);
    // After inconsistent tests the rules can close a cycle. Only their own arcs may be turned to open it.
    for (Index a = 0; a < space.size(); ++a) {
      for (const Index b : adjacent[a]) {
        if (graph.has_arc(a, b) && !arcs.has_arc(a, b) && !arcs.add_arc(a, b) && arcs.add_arc(b, a))
          graph.set_arc(b, a);
      }
    }
    return graph;
  }

  Test test_;
  SearchOptions options_;
};

/// Max-min hill climbing: tests find each variable's possible parents and children, and tabu search chooses
/// among the arcs that both ends accept. A test is given at most four variables.
template <ScorePolicy Score = Bic, IndependenceTest Test = GSquared>
class Mmhc {
 public:
  /// Throws `InvalidArgument` for a significance outside (0, 1).
  explicit Mmhc(Score score = {}, SearchOptions options = {}, Test test = {})
      : score_(std::move(score)), options_(std::move(options)), test_(std::move(test)) {
    learning::require_significance(options_.significance);
  }

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    learning::FamilyScorer<Score> scorer{space, score_};
    learning::ParentSets neighbours(space.size());
    space.for_each(space.size(), space.size(), [&](Counter<>& counter, Index target) {
      neighbours[target] = neighbours_of(space, counter, target);
    });
    space.restrict_to(std::move(neighbours));
    learning::Climber<Score> climber{scorer};
    climber.climb(options_.tenure, options_.tenure);
    return space.to_columns(climber.parents());
  }

 private:
  static constexpr std::size_t largest_set = 4;

  /// Takes the candidate whose weakest association is strongest, until none is left; then checks them again.
  std::vector<Index> neighbours_of(const learning::SearchSpace<>& space, Counter<>& counter,
                                   Index target) const {
    struct Candidate {
      std::pair<double, double> weakest;  // The p-value, and where that underflows, the statistic.
      Index vertex;
    };
    const auto weaken = [&](Candidate& candidate, std::span<const Index> pool, Index always) {
      std::vector<Index> given;
      const std::size_t sizes =
          std::min(largest_set, std::size_t{options_.max_given} + (always == no_index ? 1 : 0));
      for (std::size_t size = 0; size < sizes && candidate.weakest.first <= options_.significance; ++size) {
        learning::any_subset(pool, size, [&](std::span<const Index> subset) {
          given.assign(subset.begin(), subset.end());
          if (always != no_index) given.push_back(always);
          const TestResult result =
              learning::test_vertices(space, test_, counter, target, candidate.vertex, given);
          candidate.weakest = std::max(candidate.weakest, {result.p_value, -result.statistic});
          return result.p_value > options_.significance;
        });
      }
      return candidate.weakest.first > options_.significance;
    };
    std::vector<Candidate> candidates;
    for (Index vertex = 0; vertex < space.size(); ++vertex) {
      if (space.allows(vertex, target) || space.allows(target, vertex))
        candidates.push_back({{0, -HUGE_VAL}, vertex});
    }
    std::vector<Index> chosen;
    for (Index latest = no_index; true;) {
      for (Candidate& candidate : candidates) weaken(candidate, chosen, latest);
      std::erase_if(candidates, [&](const Candidate& candidate) {
        return candidate.weakest.first > options_.significance;
      });
      if (latest != no_index) chosen = learning::toggled(chosen, latest);
      if (candidates.empty()) break;
      const auto best = std::ranges::min_element(candidates, {}, &Candidate::weakest);
      latest = best->vertex;
      candidates.erase(best);
    }
    for (const Index vertex : std::vector<Index>{chosen}) {
      Candidate candidate{{0, 0}, vertex};
      if (std::vector<Index> others = learning::toggled(chosen, vertex); weaken(candidate, others, no_index))
        chosen = std::move(others);
    }
    return chosen;
  }

  Score score_;
  SearchOptions options_;
  Test test_;
};

}  // namespace sepset
