#pragma once

#include <algorithm>
#include <ostream>
#include <utility>
#include <vector>

#include "sepset/factor/scope.hpp"
#include "sepset/infer/explanation.hpp"

namespace sepset {

/// The most probable states of some variables, with all others summed out.
template <ScalarType T>
class MarginalMap {
 public:
  /// For engines. The explanation's states count only within `scope`.
  MarginalMap(Scope scope, Explanation<T> explanation)
      : scope_(std::move(scope)), explanation_(std::move(explanation)) {}

  [[nodiscard]] const Scope& scope() const noexcept { return scope_; }
  [[nodiscard]] bool is_impossible() const { return explanation_.is_impossible(); }

  /// Throws `ImpossibleEvidence`, or `InvalidArgument` for a variable that was not asked for.
  template <Domain D>
  [[nodiscard]] DomainValue<D> operator[](const Variable<D>& variable) const {
    const Index index = explanation_.assignment().variables().index_of(variable);
    if (std::none_of(scope_.begin(), scope_.end(),
                     [index](const Variable<>& own) { return own.index() == index; }))
      detail::refuse_non_target(variable.name());
    return explanation_[variable];
  }

  /// The states, as evidence for a further query. Throws `ImpossibleEvidence`.
  [[nodiscard]] std::vector<Observation> observations() const {
    std::vector<Observation> states;
    for (const Variable<>& variable : scope_) states.push_back(variable.is(explanation_[variable]));
    return states;
  }

  /// The log of the sum over the assignments that agree with these states and the evidence: log P(states, e) in
  /// a Bayesian network.
  [[nodiscard]] LogScalar<T> log_value() const { return explanation_.log_value(); }

  friend std::ostream& operator<<(std::ostream& out, const MarginalMap& map) {
    if (map.is_impossible()) return out << "impossible evidence";
    const char* separator = "";
    out << '{';
    for (const Observation& seen : map.observations())
      out << std::exchange(separator, ", ") << seen.variable.name() << '=' << seen.variable.label(seen.state);
    return out << '}';
  }

 private:
  Scope scope_;
  Explanation<T> explanation_;
};

}  // namespace sepset
