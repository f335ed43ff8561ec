#pragma once

#include <vector>

#include "sepset/infer/gaussian_exact.hpp"
#include "sepset/learn/evaluation.hpp"

// How well a network with real variables fits data.
namespace sepset {

/// A network that may have real variables.
template <typename N>
concept RealNetwork = std::same_as<N, GaussianNetwork> || std::same_as<N, HybridNetwork>;

/// The weighted sum of the rows' log densities, with missing cells integrated out.
template <RealNetwork Network, OrderingPolicy Ordering>
[[nodiscard]] double log_likelihood(const gaussian::Engine<Network, Ordering>& engine, const Dataset& rows) {
  return learning::weighted_sum(engine.log_evidence(rows.matched_to(engine)), rows);
}

/// For each row, the most probable state of a discrete target given the row's other cells; the first of
/// several. A row that the network makes impossible gets `unobserved`.
template <RealNetwork Network, OrderingPolicy Ordering>
[[nodiscard]] std::vector<State> classify(const gaussian::Engine<Network, Ordering>& engine,
                                          const Variable<>& target, const Dataset& rows) {
  [[maybe_unused]] const Index column = engine.variables().index_of(target);
  if (target.is_real())
    detail::fail<InvalidArgument>({"variable '", target.name(), "' is real, so it has no classes"});
  std::vector<State> states(rows.size(), unobserved);
  if constexpr (Network::is_hybrid) {
    Dataset features = rows.matched_to(engine);
    for (std::size_t row = 0; row < rows.size(); ++row) features.edit_column(column).set(row, unobserved);
    engine.for_each_row(features, 0, [&](std::size_t row, const Evidence& evidence, auto& workspace) {
      const HybridPosterior& posterior = engine.infer(evidence, workspace, {.targets = {target}});
      if (!posterior.is_impossible()) states[row] = posterior.marginal(target).most_probable();
    });
  }
  return states;
}

}  // namespace sepset
