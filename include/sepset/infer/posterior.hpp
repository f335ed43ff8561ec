#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <ostream>
#include <span>
#include <vector>

#include "sepset/core/assignment.hpp"
#include "sepset/core/marginal.hpp"
#include "sepset/core/registry.hpp"
#include "sepset/infer/total.hpp"

namespace sepset {

/// The answer to a query. It owns its numbers and outlives the engine and the model.
///
/// Over weights, marginals add to one in the semiring: probabilities for sum-product, and max-marginals
/// relative to the best assignment for max-product. In other semirings they are not normalised.
template <ScalarType T, Semiring<T> S = SumProduct, bool Directed = false>
class Posterior {
 public:
  using Scalar = T;

  explicit Posterior(std::shared_ptr<const Registry> variables) noexcept : variables_(std::move(variables)) {}

  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  [[nodiscard]] static constexpr bool is_exact() noexcept { return true; }
  [[nodiscard]] static constexpr bool converged() noexcept { return true; }
  /// Whether the evidence has probability zero.
  [[nodiscard]] bool is_impossible() const { return detail::is_zero<S, T>(total_); }
  [[nodiscard]] bool is_target(const Variable<>& variable) const {
    return is_target(variables_->index_of(variable));
  }

  /// Throws `ImpossibleEvidence`, or `InvalidArgument` for a variable that was no target.
  template <Domain D>
  [[nodiscard]] Marginal<D, T> marginal(const Variable<D>& variable) const {
    if (!is_target(variable)) detail::refuse_non_target(variable.name());
    if (is_impossible()) detail::refuse_impossible();
    return {variable,
            std::shared_ptr<const T>{values_, values_->data() + variables_->first_state(variable.index())}};
  }
  [[nodiscard]] Marginal<Labels, T> marginal(std::string_view name) const {
    return marginal(variables_->at(name));
  }

  /// Each variable's most probable state on its own, which makes the fewest errors on average. Together they
  /// need not be the MPE, or even possible. Throws as `marginal` does.
  [[nodiscard]] Assignment modes() const requires WeightSemiring<S> {
    Assignment states{variables_};
    for (const Variable<>& variable : *variables_)
      states.states()[variable.index()] = marginal(variable).most_probable();
    return states;
  }

  /// The log of the sum over all assignments that agree with the evidence; -inf if it is impossible.
  [[nodiscard]] LogScalar<T> log_partition() const requires std::same_as<S, SumProduct> { return log_total(); }
  /// log P(e), for a Bayesian network.
  [[nodiscard]] LogScalar<T> log_evidence() const requires(std::same_as<S, SumProduct>&& Directed) {
    return log_total();
  }

  /// The semiring's sum over all assignments that agree with the evidence, rounded into `T`'s range.
  [[nodiscard]] T total() const { return detail::total_value<S, T>(total_); }
  /// Its log as a weight, which cannot underflow.
  [[nodiscard]] LogScalar<T> log_total() const requires WeightSemiring<S> || EnergySemiring<S> {
    return detail::log_total<S, T>(total_);
  }

  /// One line for each target.
  friend std::ostream& operator<<(std::ostream& out, const Posterior& posterior) {
    if (posterior.is_impossible()) return out << "impossible evidence\n";
    for (const Variable<>& variable : posterior.variables()) {
      if (posterior.is_target(variable)) out << posterior.marginal(variable) << '\n';
    }
    return out;
  }

  /// For engines: a target's numbers, by index.
  [[nodiscard]] std::span<const T> unchecked_marginal(Index variable) const noexcept {
    return {values_->data() + variables_->first_state(variable), variables_->cardinalities()[variable]};
  }

  /// For engines: begins a query, and returns where marginals go, at `Registry::first_state`.
  SEPSET_NOINLINE T* start(std::span<const Index> targets) {
    finished_ = false;
    // A marginal or a copy that is still alive keeps the old numbers.
    if (values_.use_count() != 1) values_ = detail::make_shared<std::vector<T>>(variables_->state_count());
    all_targets_ = targets.empty();
    if (!all_targets_) {
      targets_.clear();
      targets_.resize(variables_->size());
      for (const Index target : targets) targets_[target] = 1;
    }
    return values_->data();
  }

  /// For engines: ends a query, and fills in the variables whose state is known.
  SEPSET_NOINLINE void finish(const detail::Total<S, T>& total, std::span<const State> states) {
    total_ = total;
    finished_ = true;
    const T certain = detail::certainty<S, T>(total);
    const std::span<const Index> cardinalities = variables_->cardinalities();
    for (Index variable = 0; variable < states.size(); ++variable) {
      const State known = cardinalities[variable] == 1 ? 0 : states[variable];
      if (known == unobserved) continue;
      T* const marginal = values_->data() + variables_->first_state(variable);
      for (State state = 0; state < cardinalities[variable]; ++state)
        marginal[state] = state == known ? certain : S::template zero<T>();
    }
  }

 private:
  [[nodiscard]] bool is_target(Index variable) const noexcept {
    return finished_ && (all_targets_ || targets_[variable] != 0);
  }

  std::shared_ptr<const Registry> variables_;
  std::shared_ptr<std::vector<T>> values_;
  PlainVector<std::uint8_t> targets_;
  bool all_targets_ = true;
  bool finished_ = false;
  detail::Total<S, T> total_{};
};

}  // namespace sepset
