#pragma once

#include <algorithm>
#include <utility>

#include "sepset/learn/search/candidates.hpp"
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
    learning::Candidates<Score> candidates{scorer};
    candidates.add_around(climber, 6);
    climber.climb(0, 0);
    RandomStream random{options_.seed};
    for (std::size_t round = 0; round < most_rounds && !climber.was_stopped(); ++round) {
      // A graph that keeps improving is worth a wider look.
      candidates.add_around(climber, 6 + 4 * round);
      if (round == 2) candidates.add_grown_families(10);
      const learning::ParentSets best = climber.parents();
      const double highest = climber.score();
      learning::OrderClimber<Score> orders{scorer, candidates.sets(), order_of(best)};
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

  Score score_;
  SearchOptions options_;
};

}  // namespace sepset
