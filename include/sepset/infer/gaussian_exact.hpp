#pragma once

#include <vector>

#include "sepset/infer/forward_sampling.hpp"
#include "sepset/infer/gaussian/engine.hpp"
#include "sepset/infer/variable_elimination.hpp"
#include "sepset/model/gaussian_network.hpp"

// The exact engines, and forward sampling, for models with real variables.
namespace sepset {

/// Exact inference on a model with real variables. Its queries are those of `gaussian::Engine`.
template <GaussianModel Model, OrderingPolicy Ordering>
class JunctionTree<Model, SumProduct, Ordering> : public gaussian::Engine<Model, Ordering> {
 public:
  using gaussian::Engine<Model, Ordering>::Engine;
};

/// With real variables it is the same as the junction tree.
template <GaussianModel Model, OrderingPolicy Ordering>
class VariableElimination<Model, SumProduct, Ordering> : public gaussian::Engine<Model, Ordering> {
 public:
  using gaussian::Engine<Model, Ordering>::Engine;
};

/// `count` independent cases, with every variable observed, in time linear in the network.
template <bool Hybrid>
[[nodiscard]] Dataset sample(const LinearGaussianNetwork<Hybrid>& net, std::size_t count,
                             const SampleOptions& options = {}) {
  const Registry& variables = net.variables();
  const GaussianTerms terms = net.gaussian_terms();
  std::vector<Index> term_of(variables.size());
  for (Index term = 0; term < terms.size(); ++term) term_of[terms.variables(term).back()] = term;
  Dataset cases{net, count};
  if constexpr (Hybrid) {
    // The discrete variables have no real ancestors.
    BayesianNetwork<std::conditional_t<Hybrid, Table<>, void>> discrete;
    discrete.share_variables(net);
    for (const Variable<>& variable : variables) {
      if (variable.is_real()) discrete.set_cpt(variable, std::vector{1.0});
      if (!variable.is_real()) discrete.set_cpt(variable | net.parents(variable), net.cpt(variable).table());
    }
    cases = ForwardSampler{discrete}.sample(count, options);
  }
  const std::vector<Index> order = topological_order(net.graph());
  parallel_for(count, options.threads, [&](std::size_t row, std::size_t end) {
    PlainVector<State> states(variables.size());
    for (PlainVector<double> values(variables.coordinate_count()); row < end; ++row) {
      RandomStream random = RandomStream{~options.seed}.substream(options.first_row + row);
      for (const Index variable : order) {
        states[variable] = cases.column(variable)[row];
        if (!variables[variable].is_real()) continue;
        const std::span<const Index> coordinates = terms.coordinates(term_of[variable]);
        const GaussianTerms::Form form = terms.form(term_of[variable], states, variables.cardinalities());
        // Each row of a conditional brings in one more coordinate of the child.
        for (std::size_t i = 0, own = coordinates.size() - form.rows; i < form.rows; ++i, ++own) {
          const double* const entries = form.values + i * (coordinates.size() + 1);
          double rest = entries[coordinates.size()] + random.normal();
          for (std::size_t j = 0; j < own; ++j) rest -= entries[j] * values[coordinates[j]];
          values[coordinates[own]] = rest / entries[own];
        }
      }
      cases.store(row, states, values);
    }
  });
  return cases;
}

}  // namespace sepset
