#pragma once

#include <vector>

#include "sepset/infer/variable_elimination.hpp"

// These read a network's arcs as causes, with no common cause left out. The numbers alone cannot show that.
namespace sepset {

/// A Bayesian network that can be given a table.
template <typename M>
concept EditableNetwork = DirectedModel<M> && M::holds_tables;

/// The network under do(actions): each of those variables loses its parents and is certain of its state.
/// Handles stay valid. Throws `InvalidArgument` for a likelihood, which is no action.
template <EditableNetwork Network>
[[nodiscard]] Network intervene(Network net, EvidenceView actions) {
  Evidence scratch{net};
  const Evidence& resolved = actions.resolve(scratch);
  for (const Variable<>& variable : net.variables()) {
    if (!resolved.likelihood(variable.index()).empty())
      detail::fail<InvalidArgument>(
          {"an intervention needs a state for '", variable.name(), "', not a likelihood"});
    const State state = resolved.states()[variable.index()];
    if (state == unobserved) continue;
    std::vector<typename Network::Scalar> certain(variable.cardinality(), typename Network::Scalar(0));
    certain[state] = typename Network::Scalar(1);
    net.set_cpt(variable, std::move(certain));
  }
  return net;
}

/// P(outcome | do(treatment), given) - P(outcome | do(control), given). Throws `ImpossibleEvidence`.
template <EditableNetwork Network>
[[nodiscard]] typename Network::Scalar average_causal_effect(const Network& net, EvidenceView treatment,
                                                             EvidenceView control, const Observation& outcome,
                                                             EvidenceView given = {}) {
  const auto probability = [&](EvidenceView actions) {
    return VariableElimination{intervene(net, actions)}
        .infer(given, {.targets = {outcome.variable}})
        .marginal(outcome.variable)[detail::state_of(outcome)];
  };
  return probability(treatment) - probability(control);
}

}  // namespace sepset
