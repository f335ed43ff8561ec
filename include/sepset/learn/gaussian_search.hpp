#pragma once

#include "sepset/learn/gaussian_fit.hpp"
#include "sepset/learn/structural_em.hpp"

namespace sepset {

/// `learn_network<HybridNetwork>(data)`: from data to a fitted network. If cells are missing, the search runs
/// in rounds on rows completed by the network so far, and the graph with the highest BIC on the real data is
/// kept.
template <RealNetwork Network, StructureSearch Search = OrderSearch<>, PriorPolicy Prior = BDeu>
[[nodiscard]] Network learn_network(const Dataset& data, const Search& search = Search{},
                                    const Prior& prior = {}, const FitOptions& options = {}) {
  if (data.first_incomplete_variable() == no_index)
    return fit<Network>(search.learn(data), data, prior, options);
  const auto rough = [&](std::size_t round) {
    return FitOptions{.max_iterations = 3,
                      .seed = options.seed + round,
                      .threads = options.threads,
                      .progress = options.progress};
  };
  // A draw that many cases shared would pass for a pattern.
  const Dataset cases = data.with_counts_expanded();
  const Dag best = learning::best_of_rounds(
      search, data, {.rounds = 6, .threads = options.threads},
      [&](const Dag& dag, std::size_t round) { return fit<Network>(dag, data, BDeu{}, rough(round)); },
      [&](const JunctionTree<Network>& engine, std::size_t round) {
        return learning::drawn_completions(engine, cases, 1, rough(round));
      });
  return fit<Network>(best, data, prior, options);
}

}  // namespace sepset
