#pragma once

#include <algorithm>
#include <utility>

#include "sepset/learn/search/climber.hpp"
#include "sepset/learn/search/order_climber.hpp"

// Searches for a DAG of high score. Each has `learn(data)`, whose vertex i is the data's variable i, and which
// throws `InvalidArgument` for missing cells or constraints that contradict each other.
namespace sepset {

/// The score of a DAG over the data's variables. Throws `InvalidArgument` if its size differs, or cells are
/// missing.
template <ScorePolicy Score = Bic>
[[nodiscard]] double score_of(const Dag& dag, const Dataset& data, const Score& score = {}) {
  learning::require_vertex_per_column(dag.size(), data);
  const SearchOptions options{.threads = 1};
  learning::SearchSpace<> space{data, options, /*finds_scatter=*/false};
  learning::ParentSets parents(dag.size());
  for (Index child = 0; child < dag.size(); ++child) {
    for (const Index parent : dag.parents(child)) parents[space.vertex(child)].push_back(space.vertex(parent));
  }
  return learning::FamilyScorer<Score>{space, score}.total(parents);
}

/// Adds, removes or reverses the arc that gains most, until none gains, also from a few equivalent graphs.
template <ScorePolicy Score = Bic>
class HillClimbing {
 public:
  /// It makes no random choice, so it ignores the seed.
  explicit HillClimbing(Score score = {}, SearchOptions options = {})
      : score_(std::move(score)), options_(std::move(options)) {}

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    learning::FamilyScorer<Score> scorer{space, score_};
    learning::Climber<Score> climber{scorer};
    climber.climb(0, 0);
    climber.reopen_triangles();
    return space.to_columns(climber.parents());
  }

 private:
  Score score_;
  SearchOptions options_;
};

/// Hill climbing that goes on through worse graphs, but to none of the last `tenure`, for that many moves.
template <ScorePolicy Score = Bic>
class TabuSearch {
 public:
  /// `tenure` is among the options.
  explicit TabuSearch(Score score = {}, SearchOptions options = {})
      : score_(std::move(score)), options_(std::move(options)) {}

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    learning::FamilyScorer<Score> scorer{space, score_};
    learning::Climber<Score> climber{scorer};
    climber.climb(options_.tenure, options_.tenure);
    return space.to_columns(climber.parents());
  }

 private:
  Score score_;
  SearchOptions options_;
};

/// The default search. From the result of hill climbing it searches over orders of the variables, each with a
/// short list of candidate parents; then it climbs again over all arcs, and repeats while that gains.
template <ScorePolicy Score = Bic>
class OrderSearch {
 public:
  /// More `effort` and another `seed` may each find a better graph.
  explicit OrderSearch(Score score = {}, SearchOptions options = {})
      : score_(std::move(score)), options_(std::move(options)) {}

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Dag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    learning::FamilyScorer<Score> scorer{space, score_};
    learning::Climber<Score> climber{scorer};
    learning::ParentSets candidates(space.size());
    add_candidates(space, climber, 6, candidates);
    climber.climb(0, 0);
    RandomStream random{options_.seed};
    for (std::size_t round = 0; round < most_rounds && !climber.was_stopped(); ++round) {
      // A graph that keeps improving is worth a wider look.
      add_candidates(space, climber, 6 + 4 * round, candidates);
      const learning::ParentSets best = climber.parents();
      const double highest = climber.score();
      learning::OrderClimber<Score> orders{scorer, candidates, order_of(best)};
      for (std::size_t kick = 1;
           kick <= options_.effort * space.size() && (kick % 64 != 0 || climber.report(highest)); ++kick) {
        if (orders.is_crowded()) orders.renumber();
        orders.kick(random);
      }
      climber.move_to(orders.parents());
      climber.climb(0, 0);
      if (climber.score() <= highest + scorer.margin()) return space.to_columns(best);
    }
    return space.to_columns(climber.parents());
  }

 private:
  static constexpr std::size_t most_rounds = 30;

  static std::vector<Index> order_of(const learning::ParentSets& parents) {
    Dag dag{to_index(parents.size())};
    for (Index child = 0; child < dag.size(); ++child)
      static_cast<void>(dag.set_parents(child, parents[child]));
    return topological_order(dag);
  }

  /// Each variable's Markov blanket in the current graph, and the `promising` parents that would gain most.
  static void add_candidates(const learning::SearchSpace<>& space, const learning::Climber<Score>& climber,
                             std::size_t promising, learning::ParentSets& candidates) {
    const auto offer = [&](Index a, Index b) {
      if (space.allows(a, b)) candidates[b].push_back(a);
      if (space.allows(b, a)) candidates[a].push_back(b);
    };
    std::vector<Index> all(space.size());
    for (Index child = 0; child < space.size(); ++child) {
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
    for (std::vector<Index>& own : candidates) own = learning::sorted_set(std::move(own));
  }

  Score score_;
  SearchOptions options_;
};

}  // namespace sepset
