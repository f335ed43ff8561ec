#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sepset/graph/equivalence.hpp"
#include "sepset/learn/search/family_scorer.hpp"

namespace sepset {

namespace learning {

/// Chickering's operators on a CPDAG. A vertex's operators are listed again only when its surroundings change.
template <ScorePolicy Score>
class EquivalenceClimber {
 public:
  explicit EquivalenceClimber(FamilyScorer<Score>& scorer)
      : scorer_(scorer), space_(scorer.space), graph_(space_.size()), listed_(space_.size()) {
    score_ = scorer.total(ParentSets(space_.size()));
  }

  [[nodiscard]] const Pdag& graph() const noexcept { return graph_; }

  /// Inserts, or else deletes, while that gains. Returns false if it was stopped.
  bool climb(bool inserts) {
    for (Listing& listing : listed_) listing.surroundings = 0;
    while (true) {
      const Operator* best = nullptr;
      for (Index y = 0; y < space_.size(); ++y) {
        if (const std::uint64_t key = surroundings_of(y); std::exchange(listed_[y].surroundings, key) != key)
          list_operators(y, inserts);
        for (const Operator& move : listed_[y].operators) {
          if (move.gain <= (best != nullptr ? best->gain : 0) + scorer_.margin()) break;
          if (!inserts || blocks_all_paths(move)) best = &move;
        }
      }
      if (best == nullptr) return true;
      apply(*best, inserts);
      if (!detail::goes_on(space_.options().progress, ++steps_, score_ += best->gain)) return false;
    }
  }

 private:
  /// The edge x - y comes or goes, while `kept` are those of y's neighbours that count as its parents.
  struct Operator {
    double gain;
    Index x;
    Index y;
    std::vector<Index> kept;
  };
  struct Listing {
    std::uint64_t surroundings = 0;
    std::vector<Operator> operators;
  };

  /// Changes with y's own arcs and edges, and with those of its neighbours.
  [[nodiscard]] std::uint64_t surroundings_of(Index y) const noexcept {
    const auto own = [&](Index vertex) {
      return family_key(vertex, graph_.parents(vertex)) + 3 * family_key(vertex, graph_.children(vertex)) +
             5 * family_key(vertex, graph_.neighbours(vertex));
    };
    std::uint64_t key = 7 * own(y);
    for (const Index neighbour : graph_.neighbours(y)) key += own(neighbour);
    return key | 1U;
  }

  [[nodiscard]] bool extends_clique(std::span<const Index> clique, Index vertex) const noexcept {
    return std::ranges::all_of(clique, [&](Index member) { return graph_.is_adjacent(member, vertex); });
  }

  void list_operators(Index y, bool inserts) {
    std::vector<Operator>& operators = listed_[y].operators = {};
    std::vector<Index> neighbours(graph_.neighbours(y).begin(), graph_.neighbours(y).end());
    std::ranges::sort(neighbours);
    for (Index x = 0; x < space_.size(); ++x) {
      if (inserts ? !space_.allows(x, y) || graph_.is_adjacent(x, y)
                  : !graph_.has_arc(x, y) && !graph_.has_edge(x, y))
        continue;
      std::vector<Index> fixed;
      std::vector<Index> optional;
      bool is_clique = true;
      for (const Index neighbour : neighbours) {
        if (neighbour == x || (!inserts && !graph_.is_adjacent(neighbour, x))) continue;
        const bool is_fixed = inserts && graph_.is_adjacent(neighbour, x);
        is_clique = is_clique && (!is_fixed || extends_clique(fixed, neighbour));
        (is_fixed ? fixed : optional).push_back(neighbour);
      }
      if (is_clique) add_cliques({0, x, y, std::move(fixed)}, optional, inserts, operators);
    }
    std::ranges::stable_sort(operators, std::greater{}, &Operator::gain);
  }

  void add_cliques(Operator move, std::span<const Index> optional, bool inserts,
                   std::vector<Operator>& operators) {
    std::vector<Index> parents = move.kept;
    for (const Index parent : graph_.parents(move.y)) {
      if (parent != move.x) parents.push_back(parent);
    }
    if (inserts && parents.size() >= space_.max_parents()) return;
    std::ranges::sort(parents);
    move.gain =
        (inserts ? 1 : -1) * (scorer_.cached(move.y, parents, move.x) - scorer_.cached(move.y, parents));
    if (move.gain > scorer_.margin()) operators.push_back(move);
    for (std::size_t i = 0; i < optional.size(); ++i) {
      if (extends_clique(move.kept, optional[i]))
        add_cliques({0, move.x, move.y, toggled(move.kept, optional[i])}, optional.subspan(i + 1), inserts,
                    operators);
    }
  }

  /// Whether `kept` meets every path from y to x along edges and arcs.
  [[nodiscard]] bool blocks_all_paths(const Operator& move) const {
    VertexFlags seen = flags_of(move.kept, graph_.size());
    for (PlainVector<Index> open(1, move.y); !open.empty() && seen[move.x] == 0;) {
      const Index vertex = open.back();
      open.pop_back();
      for (const std::span<const Index> onward : {graph_.children(vertex), graph_.neighbours(vertex)}) {
        for (const Index other : onward) {
          if (std::exchange(seen[other], std::uint8_t{1}) == 0) open.push_back(other);
        }
      }
    }
    return seen[move.x] == 0;
  }

  void apply(const Operator& move, bool inserts) {
    for (const Index neighbour :
         std::vector<Index>(graph_.neighbours(move.y).begin(), graph_.neighbours(move.y).end())) {
      const bool is_kept = std::ranges::binary_search(move.kept, neighbour);
      if (inserts && is_kept && !graph_.is_adjacent(neighbour, move.x)) graph_.set_arc(neighbour, move.y);
      if (inserts || is_kept || neighbour == move.x || !graph_.is_adjacent(neighbour, move.x)) continue;
      graph_.set_arc(move.y, neighbour);
      if (graph_.has_edge(move.x, neighbour)) graph_.set_arc(move.x, neighbour);
    }
    inserts ? graph_.set_arc(move.x, move.y) : graph_.disconnect(move.x, move.y);
    graph_ = cpdag(consistent_extension(graph_)
                       .value());  // NOLINT(bugprone-unchecked-optional-access): Chickering's theorems.
  }

  FamilyScorer<Score>& scorer_;
  SearchSpace<>& space_;
  Pdag graph_;
  std::vector<Listing> listed_;
  double score_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace learning

/// Greedy equivalence search, for scores that are equal on equivalent DAGs (all but K2). With ample data it
/// finds the true class. A class has no direction to constrain, so it takes only pairs that are forbidden both
/// ways, and a limit on parents; else `learn` throws `InvalidArgument`.
template <ScorePolicy Score = Bic>
class Ges {
 public:
  /// It makes no random choice, so it ignores the seed.
  explicit Ges(Score score = {}, SearchOptions options = {})
      : score_(std::move(score)), options_(std::move(options)) {}

  /// As it was given them.
  [[nodiscard]] const SearchOptions& options() const noexcept { return options_; }

  /// Vertex i is the data's variable i.
  [[nodiscard]] Pdag learn(const Dataset& data) const {
    learning::SearchSpace<> space{data, options_};
    for (Index a = 0; a < space.size(); ++a) {
      for (Index b = 0; b < space.size(); ++b) {
        if (space.allows(a, b) && !space.allows(b, a)) {
          detail::fail<InvalidArgument>({"GES cannot keep to one direction between '",
                                         data.variables()[space.column(a)].name(), "' and '",
                                         data.variables()[space.column(b)].name(), "'; use another search"});
        }
      }
    }
    learning::FamilyScorer<Score> scorer{space, score_};
    learning::EquivalenceClimber<Score> climber{scorer};
    if (climber.climb(true)) climber.climb(false);
    return space.to_columns(climber.graph());
  }

 private:
  Score score_;
  SearchOptions options_;
};

}  // namespace sepset
