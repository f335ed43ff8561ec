#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/infer/variable_elimination.hpp"
#include "sepset/model/factor_graph.hpp"

// Entropies and divergences, in nats. Each throws `ImpossibleEvidence`, and `OverBudget` as its queries do.
namespace sepset {

namespace detail {

template <typename Range>
double entropy_of(const Range& probabilities) {
  double sum = 0;
  for (const auto probability : probabilities)
    sum -= probability > 0 ? static_cast<double>(probability) * std::log(static_cast<double>(probability)) : 0;
  return sum;
}

/// The mean of a model's energy, where factor `first` + i of the gradient has the posterior of its factor i.
template <FactorGraphModel Model, typename Posteriors>
double mean_energy(const Model& model, const Posteriors& gradient, Index first) {
  double sum = 0;
  model.for_each_factor([&](std::span<const Index> /*scope*/, const auto& function, Index /*id*/) {
    const auto posterior = gradient.by_log(first++);
    const Table<double> energies =
        to_table<double>(function, posterior.scope().extents()).as(Entries::energies);
    // Normalised again, since a `float` posterior's rounding would be multiplied by the energies' level.
    double mass = 0;
    double mean = 0;
    for (std::size_t i = 0; i < energies.size(); ++i) {
      mass += static_cast<double>(posterior.values()[i]);
      mean += posterior.values()[i] > 0 ? static_cast<double>(posterior.values()[i]) * energies.values()[i] : 0;
    }
    sum += mean / mass;
  });
  return sum;
}

}  // namespace detail

/// Of some variables together, given the evidence. It takes their joint table.
template <FloatingModel Model>
[[nodiscard]] double entropy(const ExactEngine<Model>& engine, const Scope& variables,
                             EvidenceView evidence = {}) {
  return detail::entropy_of(engine.joint(variables, evidence).values());
}

/// Of all variables together, given the evidence, for the cost of all marginals.
template <FloatingModel Model>
[[nodiscard]] double entropy(const Model& model, EvidenceView evidence = {}, ExactOptions options = {}) {
  options.splits_chains = false;
  options.targets = {};
  const VariableElimination engine{model, std::move(options)};
  Evidence scratch{engine};
  const Evidence& resolved = evidence.resolve(scratch);
  const auto gradient = engine.log_partition_gradient(resolved);
  double sum = static_cast<double>(gradient.value) + detail::mean_energy(model, gradient, 0);
  if (!resolved.has_likelihoods()) return std::max(sum, 0.0);
  const auto posterior = engine.infer(resolved);
  for (Index variable = 0; variable < engine.variables().size(); ++variable) {
    for (std::size_t state = 0; state < resolved.likelihood(variable).size(); ++state) {
      const double weight = resolved.likelihood(variable)[state];
      if (weight > 0)
        sum -= static_cast<double>(posterior.unchecked_marginal(variable)[state]) * std::log(weight);
    }
  }
  return std::max(sum, 0.0);
}

/// I(a; b | evidence), for disjoint sets.
template <FloatingModel Model>
[[nodiscard]] double mutual_information(const ExactEngine<Model>& engine, const Scope& a, const Scope& b,
                                        EvidenceView evidence = {}) {
  Scope both = a;
  for (const Variable<>& variable : b) both.push_back(variable);
  const auto joint = engine.joint(both, evidence).values();
  std::vector<double> of_a(entry_count(a.extents()));
  std::vector<double> of_b(entry_count(b.extents()));
  for (std::size_t i = 0; i < joint.size(); ++i) {
    of_a[i / of_b.size()] += static_cast<double>(joint[i]);
    of_b[i % of_b.size()] += static_cast<double>(joint[i]);
  }
  return std::max(0.0, detail::entropy_of(of_a) + detail::entropy_of(of_b) - detail::entropy_of(joint));
}

/// KL(p || q); infinite if q rules out something that p does not. The models may differ in kind and structure,
/// and the cost is that of their graphs laid over each other. Variables are matched by name and states by
/// label; else `InvalidArgument`.
template <FloatingModel P, FloatingModel Q>
[[nodiscard]] double kl_divergence(const P& p, const Q& q, ExactOptions options = {}) {
  const std::shared_ptr<const Registry> own = p.shared_variables();
  const std::shared_ptr<const Registry> others = q.shared_variables();
  if (own->size() != others->size())
    detail::fail<InvalidArgument>(
        {"one model has ", own->size(), " variables, and the other ", others->size()});
  std::vector<std::vector<State>> their_states;  // By p's variable and state.
  for (const Variable<>& variable : *own) {
    const Variable<>& other = others->at(variable.name());
    if (other.cardinality() != variable.cardinality())
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' has ", variable.cardinality(),
                                     " states in one model, and ", other.cardinality(), " in the other"});
    their_states.emplace_back();
    for (State state = 0; state < variable.cardinality(); ++state)
      their_states.back().push_back(other.state(variable.label(state)));
  }
  FactorGraph<> overlaid;  // The distribution p, with a factor of ones wherever q has a factor.
  FactorGraph<> matched;   // The distribution q, on p's variables.
  overlaid.share_variables(p);
  matched.share_variables(p);
  p.for_each_factor([&](std::span<const Index> indices, const auto& function, Index /*id*/) {
    const Scope scope{*own, indices};
    overlaid.add_factor(scope, to_table<double>(function, scope.extents()));
  });
  const Index first = overlaid.factor_count();
  q.for_each_factor([&](std::span<const Index> indices, const auto& function, Index /*id*/) {
    Scope scope;
    for (const Index variable : indices) scope.push_back(own->at((*others)[variable].name()));
    const Table<> table = to_table<double>(function, scope.extents());
    std::vector<double> values;
    std::vector<State> states(scope.size());
    do {
      std::size_t position = 0;
      for (std::size_t axis = 0; axis < scope.size(); ++axis)
        position = position * table.extents()[axis] + their_states[scope[axis].index()][states[axis]];
      values.push_back(table.values()[position]);
    } while (next_entry(states, table.extents()));
    overlaid.add_factor(scope, std::vector<double>(values.size(), 1));
    matched.add_factor(scope, std::move(values), table.entries());
  });
  options.targets = {};
  const auto gradient = VariableElimination{overlaid, options}.log_partition_gradient();
  const double log_z = Q::is_directed ? 0 : VariableElimination{matched, options}.log_partition();
  if (std::isinf(log_z)) detail::refuse_impossible();
  return std::max(0.0, detail::mean_energy(matched, gradient, first) + log_z -
                           detail::mean_energy(p, gradient, 0) - gradient.value);
}

/// What observing a variable is expected to tell.
struct InformationGain {
  Variable<> variable;
  double nats;
};

/// The unobserved `candidates` by their mutual information with the targets, the
/// highest first. It takes one query for each possible configuration of the targets.
template <FloatingModel Model>
[[nodiscard]] std::vector<InformationGain> most_informative(const ExactEngine<Model>& engine,
                                                            const Scope& targets, EvidenceView evidence,
                                                            const Scope& candidates) {
  candidates.require_distinct();
  Evidence scratch{engine};
  Evidence supposed = evidence.resolve(scratch);
  const std::vector<typename Model::Scalar> priors = engine.joint(targets, supposed).values();
  const VertexFlags is_target = flags_of(targets.indices_in(engine.variables()), engine.variables().size());
  Query query;
  for (const Variable<>& variable : candidates) {
    const Index index = engine.variables().index_of(variable);
    if (supposed.states()[index] == unobserved && is_target[index] == 0) query.targets.push_back(variable);
  }
  std::vector<InformationGain> gains;
  for (const Variable<>& variable : query.targets) gains.push_back({variable, 0});
  std::vector<double> mixture(engine.variables().state_count());
  auto workspace = engine.make_workspace();
  std::vector<State> states(targets.size());
  for (std::size_t row = 0; row < priors.size() && !gains.empty();
       ++row, next_entry(states, targets.extents())) {
    if (priors[row] == 0) continue;
    for (std::size_t axis = 0; axis < targets.size(); ++axis) supposed.observe(targets[axis], states[axis]);
    const auto& posterior = engine.infer(supposed, workspace, query);
    for (InformationGain& gain : gains) {
      const auto marginal = posterior.unchecked_marginal(gain.variable.index());
      gain.nats -= static_cast<double>(priors[row]) * detail::entropy_of(marginal);
      double* mixed = &mixture[engine.variables().first_state(gain.variable.index())];
      for (const auto probability : marginal) *mixed++ += static_cast<double>(priors[row] * probability);
    }
  }
  for (InformationGain& gain : gains) {
    const std::span<const double> mixed{&mixture[engine.variables().first_state(gain.variable.index())],
                                        gain.variable.cardinality()};
    gain.nats = std::max(0.0, gain.nats + detail::entropy_of(mixed));
  }
  std::stable_sort(gains.begin(), gains.end(),
                   [](const InformationGain& a, const InformationGain& b) { return a.nats > b.nats; });
  return gains;
}

/// With all other variables as the candidates.
template <FloatingModel Model>
[[nodiscard]] std::vector<InformationGain> most_informative(const ExactEngine<Model>& engine,
                                                            const Scope& targets, EvidenceView evidence = {}) {
  return most_informative(engine, targets, evidence,
                          std::vector(engine.variables().begin(), engine.variables().end()));
}

}  // namespace sepset
