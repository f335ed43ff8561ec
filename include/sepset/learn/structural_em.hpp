#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "sepset/learn/evaluation.hpp"
#include "sepset/learn/fit.hpp"
#include "sepset/learn/local_search.hpp"

namespace sepset {

/// Makes a search take missing cells. In each round it completes the rows by draws from the current network,
/// searches on those, and fits the graph to the real data by EM. The result is the graph with the highest BIC
/// on that. On complete data it is the search itself.
template <StructureSearch Search = OrderSearch<>>
class StructuralEm {
 public:
  explicit StructuralEm(Search search = Search{}, std::size_t rounds = 8, std::uint64_t seed = 0,
                        unsigned threads = 0)
      : search_(std::move(search)), rounds_(rounds), seed_(seed), threads_(threads) {
    detail::require_option(rounds > 0, "rounds", "at least 1", 0);
  }

  [[nodiscard]] SearchOptions options() const { return learning::options_of(search_); }

  [[nodiscard]] Dag learn(const Dataset& given) const {
    if (given.first_incomplete_variable() == no_index) return member_of(search_.learn(given), given);
    // The draws follow the order of variables, so that is made the order of names.
    const Dataset no_rows{given, 0};
    const SearchOptions plain{.threads = 1};
    const learning::SearchSpace<> space{no_rows, plain};
    std::vector<Index> columns;
    for (Index vertex = 0; vertex < space.size(); ++vertex) columns.push_back(space.column(vertex));
    const Dag best = learn_in_order(given.select_columns(columns).with_counts_expanded());
    learning::ParentSets parents;
    for (Index vertex = 0; vertex < best.size(); ++vertex)
      parents.emplace_back(best.parents(vertex).begin(), best.parents(vertex).end());
    return space.to_dag(parents);
  }

 private:
  // A template, so that only those who call it compile EM.
  template <std::same_as<Dataset> Data>
  [[nodiscard]] Dag learn_in_order(const Data& data) const {
    Dag dag{data.variables().size()};
    Dag best = dag;
    double highest = -HUGE_VAL;
    for (std::size_t round = 0; true; ++round) {
      // A small prior keeps every completion possible.
      const auto net = fit(dag, data, BDeu{1},
                           {.tolerance = 1e-4, .max_iterations = 20, .seed = seed_, .threads = threads_});
      const JunctionTree engine{net, {.threads = threads_}};
      const double score = log_likelihood(engine, data) - Bic::penalty(parameters_of(net), data.total_weight());
      // The empty graph only starts the rounds: it knows no constraints.
      if (round == 1 || score > highest) {
        best = dag;
        highest = score;
      }
      if (round == rounds_ || (round > 0 && !detail::goes_on(options().progress, round, highest))) return best;
      dag = member_of(search_.learn(completed(engine, data, RandomStream{seed_}.substream(round))), data);
    }
  }

  template <typename Engine>
  [[nodiscard]] Dataset completed(const Engine& engine, const Dataset& data, RandomStream random) const {
    Dataset drawn = data;
    parallel_for(data.size(), threads_, [&](std::size_t row, std::size_t end) {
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
  std::size_t rounds_;
  std::uint64_t seed_;
  unsigned threads_;
};

/// From data to a fitted network: the default search, and tables with the prior count of `BDeu{1}`, so that no
/// new case is impossible.
template <PriorPolicy Prior = BDeu>
[[nodiscard]] auto learn_network(const Dataset& data, const SearchOptions& options = {},
                                 const Prior& prior = {}) {
  using Search = OrderSearch<std::conditional_t<PriorPolicy<Prior>, Bic, Prior>>;
  const StructuralEm search{Search{{}, options}, 8, options.seed, options.threads};
  return fit(search.learn(data), data, prior,
             {.seed = options.seed, .threads = options.threads, .progress = options.progress});
}

}  // namespace sepset
