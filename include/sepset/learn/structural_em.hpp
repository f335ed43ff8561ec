#pragma once

#include <cmath>
#include <utility>

#include "sepset/learn/evaluation.hpp"
#include "sepset/learn/fit.hpp"
#include "sepset/learn/local_search.hpp"

namespace sepset {

/// The options of `StructuralEm`. Constraints and the progress callback are those of its search.
struct StructuralEmOptions {
  std::size_t rounds = 8;  ///< Each is one search.
  std::uint64_t seed = 0;  ///< For EM and the draws.
  /// For EM and the draws; zero means all. The result does not depend on it.
  unsigned threads = 0;
};

namespace learning {

/// The graph with the highest BIC on `data`, of those that the rounds of structural EM find.
/// `fit_roughly(dag, round)` gives a network, and `complete(engine, round)` the rows to search on.
template <StructureSearch Search, std::invocable<const Dag&, std::size_t> Fit, typename Complete>
Dag best_of_rounds(const Search& search, const Dataset& data, const StructuralEmOptions& options,
                   const Fit& fit_roughly, const Complete& complete) {
  const ProgressCallback progress = options_of(search).progress;
  Dag dag{data.variables().size()};
  Dag best = dag;
  double highest = -HUGE_VAL;
  for (std::size_t round = 0; true; ++round) {
    auto net = fit_roughly(dag, round);
    const JunctionTree<decltype(net)> engine{net, {.threads = options.threads}};
    // The empty graph only starts the rounds: it knows no constraints.
    if (round > 0) {
      const double score = log_likelihood(engine, data) - Bic::penalty(parameters_of(net), data.total_weight());
      if (round == 1 || score > highest) {
        best = dag;
        highest = score;
      }
      if (round == options.rounds || !detail::goes_on(progress, round, highest)) return best;
    }
    dag = member_of(search.learn(complete(engine, round)), data);
  }
}

}  // namespace learning

/// Makes a search take missing cells. In each round it completes the rows by draws from the current network,
/// searches on those, and fits the graph to the real data by EM. The result is the graph with the highest BIC
/// on that. On complete data it is the search itself.
template <StructureSearch Search = OrderSearch<>>
class StructuralEm {
 public:
  /// Throws `InvalidArgument` for no rounds.
  explicit StructuralEm(Search search = Search{}, const StructuralEmOptions& options = {})
      : search_(std::move(search)), options_(options) {
    detail::require_option(options.rounds > 0, "rounds", "at least 1", 0);
  }

  /// Those of its search.
  [[nodiscard]] SearchOptions options() const { return learning::options_of(search_); }

  /// Vertex i is the data's variable i.
  template <std::same_as<Dataset> Data>  // A template, so that only those who call it compile EM.
  [[nodiscard]] Dag learn(const Data& given) const {
    if (given.first_incomplete_variable() == no_index) return member_of(search_.learn(given), given);
    // The draws follow the order of variables, so that is made the order of names.
    const learning::NameOrder<> names{given.variables()};
    const Data data = given.select_columns(names.columns()).with_counts_expanded();
    const FitOptions rough{
        .tolerance = 1e-4, .max_iterations = 20, .seed = options_.seed, .threads = options_.threads};
    // A small prior keeps every completion possible.
    const auto fit_roughly = [&](const Dag& dag, std::size_t /*round*/) {
      return fit(dag, data, BDeu{1}, rough);
    };
    const auto complete = [&](const auto& engine, std::size_t round) {
      return completed(engine, data, RandomStream{options_.seed}.substream(round));
    };
    return names.to_columns(learning::best_of_rounds(search_, data, options_, fit_roughly, complete));
  }

 private:
  template <typename Engine>
  [[nodiscard]] Dataset completed(const Engine& engine, const Dataset& data, RandomStream random) const {
    Dataset drawn = data;
    parallel_for(data.size(), options_.threads, [&](std::size_t row, std::size_t end) {
      auto workspace = engine.make_workspace();
      for (Evidence evidence{data}; row < end; ++row) {
        data.load(row, evidence);
        if (std::ranges::count(evidence.states(), unobserved) > 0)
          drawn.store(row, engine.draw(evidence, workspace, random.substream(row)));
      }
    });
    return drawn;
  }

  Search search_;
  StructuralEmOptions options_;
};

/// From data to a fitted network: the default search, and tables with the prior count of `BDeu{1}`, so that no
/// new case is impossible.
template <PriorPolicy Prior = BDeu>
[[nodiscard]] auto learn_network(const Dataset& data, const SearchOptions& options = {},
                                 const Prior& prior = {}) {
  using Search = OrderSearch<std::conditional_t<PriorPolicy<Prior>, Bic, Prior>>;
  const StructuralEm search{Search{{}, options}, {.seed = options.seed, .threads = options.threads}};
  return fit(search.learn(data), data, prior,
             {.seed = options.seed, .threads = options.threads, .progress = options.progress});
}

}  // namespace sepset
