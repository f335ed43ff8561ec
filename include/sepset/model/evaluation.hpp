#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sepset/core/assignment.hpp"
#include "sepset/core/marginal.hpp"
#include "sepset/model/concepts.hpp"

// Questions that need no inference. They work in logs, so products of any length keep their range.
namespace sepset::detail {

/// The log of a factor's potential where `state_of(variable)` says.
template <ScalarType T, Factor F, typename StateOf>
LogScalar<T> log_entry(const F& function, std::span<const Index> scope, const Registry& registry,
                       const StateOf& state_of) {
  std::vector<State> states(scope.size());
  for (std::size_t axis = 0; axis < scope.size(); ++axis)
    states[axis] = registry[scope[axis]].state(state_of(scope[axis]));
  const auto entry = static_cast<LogScalar<T>>(native_entry(function, states));
  if (native_entries(function) == Entries::energies) return -entry;
  if (!SumProduct::is_valid(entry)) {
    fail<InvalidModel>({"the factor over (", registry.name_list(scope), ") holds ", describe(entry),
                        ", which has no logarithm"});
  }
  return log_of(entry);
}

inline std::span<const State> states_for(const Assignment& assignment, const Registry& registry) {
  if (assignment.variables().size() != registry.size() || !registry.agrees_with(assignment.variables())) {
    fail<InvalidArgument>({"the assignment is for another model"});
  }
  return assignment.states();
}

template <FactorGraphModel Model>
LogScalar<typename Model::Scalar> log_product(const Model& model, const Assignment& assignment) {
  const std::span<const State> states = states_for(assignment, model.variables());
  LogScalar<typename Model::Scalar> sum(0);
  model.for_each_factor([&](std::span<const Index> scope, const auto& function, Index /*function_id*/) {
    sum = sum + log_entry<typename Model::Scalar>(function, scope, model.variables(),
                                                  [&](Index variable) { return states[variable]; });
  });
  return sum;
}

template <FactorGraphModel Model, Domain D>
Marginal<D, typename Model::Scalar> blanket_conditional(const Model& model, const Variable<D>& variable,
                                                        std::span<const State> states) {
  using T = typename Model::Scalar;
  using std::exp;
  const Registry& registry = model.variables();
  const Index centre = registry.index_of(variable);
  std::vector<LogScalar<T>> logs(variable.cardinality(), LogScalar<T>(0));
  model.for_each_factor_of(centre, [&](std::span<const Index> scope, const auto& function,
                                       Index /*function_id*/) {
    for (State state = 0; state < logs.size(); ++state) {
      logs[state] = logs[state] + log_entry<T>(function, scope, registry, [&](Index other) {
                      if (other != centre && states[other] == unobserved) {
                        fail<InvalidArgument>({"'", registry[other].name(), "' is in the Markov blanket of '",
                                               variable.name(), "' but has no state"});
                      }
                      return other == centre ? state : states[other];
                    });
    }
  });
  const LogScalar<T> largest = *std::max_element(logs.begin(), logs.end());
  if (largest == log_of(T(0))) {
    fail<ImpossibleEvidence>({"no state of '", variable.name(), "' is possible given its Markov blanket"});
  }
  LogScalar<T> sum(0);
  for (LogScalar<T>& value : logs) sum = sum + (value = exp(value + -largest));
  std::vector<T> probabilities;
  probabilities.reserve(logs.size());
  for (const LogScalar<T>& value : logs) probabilities.push_back(static_cast<T>(value / sum));
  return {variable, std::move(probabilities)};
}

/// Gives a model `conditional`.
template <typename Model>
class BlanketQueries {
 public:
  /// P(variable | its Markov blanket), from the factors that hold the variable. The evidence must observe the
  /// whole blanket; the rest of it is not used. Throws `ImpossibleEvidence` if no state is possible.
  template <Domain D>
  [[nodiscard]] auto conditional(const Variable<D>& variable, EvidenceView blanket) const {
    // Copying would take time in proportion to the model.
    if (const Evidence* const given = blanket.over(model().variables()))
      return blanket_conditional(model(), variable, given->states());
    Evidence scratch{model()};
    return blanket_conditional(model(), variable, blanket.resolve(scratch).states());
  }

  template <Domain D, std::same_as<Assignment> A>
  [[nodiscard]] auto conditional(const Variable<D>& variable, const A& assignment) const {
    return blanket_conditional(model(), variable, states_for(assignment, model().variables()));
  }

 private:
  [[nodiscard]] const Model& model() const noexcept { return static_cast<const Model&>(*this); }
};

}  // namespace sepset::detail
