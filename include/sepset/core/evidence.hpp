#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <ostream>
#include <span>
#include <string_view>
#include <vector>

#include "sepset/core/registry.hpp"
#include "sepset/core/semiring.hpp"

namespace sepset {

namespace detail {

/// As values of a real variable, of which NaN is one: unobserved.
inline bool is_same_number(double a, double b) noexcept { return a == b || (std::isnan(a) && std::isnan(b)); }

}  // namespace detail

/// What is known about one model's variables: for each, nothing, a state, a likelihood, or numbers.
/// Observing a variable again replaces what was known. Errors are `InvalidArgument`.
class Evidence {
 public:
  SEPSET_NOINLINE explicit Evidence(std::shared_ptr<const Registry> variables)
      : variables_(std::move(variables)), states_(variables_->size(), unobserved) {}

  template <HasVariables Model>
  explicit Evidence(const Model& model, std::initializer_list<Observation> observations = {})
      : Evidence(model.shared_variables()) {
    assign(observations);
  }

  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  /// Each variable's observed state, or `unobserved`.
  [[nodiscard]] std::span<const State> states() const noexcept { return states_; }
  [[nodiscard]] bool has_likelihoods() const noexcept { return likelihood_count_ > 0; }

  /// A variable's likelihood; empty if it has none.
  [[nodiscard]] std::span<const double> likelihood(Index variable) const noexcept {
    if (!has_likelihood(variable)) return {};
    return {weights_.data() + variables_->first_state(variable), variables_->cardinalities()[variable]};
  }

  /// A real variable's value, in which NaN is unobserved; empty if it has none.
  [[nodiscard]] std::span<const double> numbers(Index variable) const noexcept {
    if (numbers_.empty() || states_[variable] == unobserved || !(*variables_)[variable].is_real()) return {};
    return {numbers_.data() + variables_->first_coordinate(variable), (*variables_)[variable].dimension()};
  }

  /// Adds a finding.
  Evidence& observe(const Observation& observation) {
    if (!observation.numbers.empty() || (observation.variable.is_real() && observation.state != unobserved))
      return observe_numbers(observation.variable, observation.numbers);
    if (observation.state == unobserved)
      return observe_likelihood(observation.variable, observation.likelihood);
    return observe(observation.variable, observation.state);
  }

  /// A value of the variable's type; for an untyped one, a label or a position.
  template <Domain D, ValueOf<D> Value>
  Evidence& observe(const Variable<D>& variable, const Value& value) {
    if constexpr (!StaticDomain<D> && detail::Position<Value>) {
      if (variable.is_real()) return observe(variable, static_cast<double>(value));
    }
    if constexpr (!StaticDomain<D>) detail::require_unambiguous(variable, value);
    set_state(variables_->index_of(variable), variable.state(value));
    return *this;
  }

  template <ValueOf<Labels> Value>
  Evidence& observe(std::string_view name, const Value& value) {
    const Variable<>& variable = variables_->at(name);
    if constexpr (std::signed_integral<Value>) {
      const State labelled = variable.find(detail::text({value}));
      if (labelled != unobserved && std::cmp_not_equal(labelled, value))
        detail::fail<InvalidArgument>(
            {value, " is both a position and another state's label in '", name, "'; write the label as text"});
    }
    return observe(variable, value);
  }

  /// The value of a real or binned variable. NaN leaves it, or that coordinate, unobserved.
  template <std::floating_point Value>
  Evidence& observe(const Variable<>& variable, Value value) {
    if (variable.is_real()) return observe_numbers(variable, std::array{static_cast<double>(value)});
    set_state(variables_->index_of(variable), variable.interval_of(value));
    return *this;
  }
  template <std::floating_point Value>
  Evidence& observe(std::string_view name, Value value) {
    return observe(variables_->at(name), value);
  }
  /// The value of a real vector.
  SEPSET_NOINLINE Evidence& observe_numbers(const Variable<>& variable, std::span<const double> value) {
    const Index index = variables_->index_of(variable);
    variable.require_dimension(value.size());
    if (std::any_of(value.begin(), value.end(), [](double number) { return std::isinf(number); }))
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' is observed to be infinite"});
    numbers_.resize(variables_->coordinate_count());
    std::copy(value.begin(), value.end(), numbers_.data() + variables_->first_coordinate(index));
    states_[index] = std::all_of(value.begin(), value.end(), [](double number) { return std::isnan(number); })
                         ? unobserved
                         : 0;
    return *this;
  }

  /// P(what was seen | state) for each state in the model's order. The weights are used as given, so
  /// their scale enters log P(e).
  Evidence& observe_likelihood(const Variable<>& variable, std::span<const double> weights) {
    const Index index = variables_->index_of(variable);
    if (variable.is_real())
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' is real, so it takes no likelihood"});
    if (weights.size() != variable.cardinality()) {
      detail::fail<InvalidArgument>({"the likelihood of '", variable.name(), "' has ", weights.size(),
                                     " weights for ", variable.cardinality(), " states"});
    }
    for (const double weight : weights) {
      if (!SumProduct::is_valid(weight)) {
        detail::fail<InvalidArgument>({"the likelihood of '", variable.name(), "' holds ", weight,
                                       "; weights must be finite and not negative"});
      }
    }
    weights_.resize(variables_->state_count(), absent);
    if (!has_likelihood(index)) ++likelihood_count_;
    states_[index] = unobserved;
    std::copy(weights.begin(), weights.end(), weights_.data() + variables_->first_state(index));
    return *this;
  }

  /// For a typed handle the weights follow the type's values, as in `variable.likelihood`.
  template <NamedDomain D>
  Evidence& observe_likelihood(const Variable<D>& variable, std::span<const double> weights) {
    const Variable<>& untyped = variable;
    if (weights.size() != domain_size<D>) return observe_likelihood(untyped, weights);
    std::array<double, domain_size<D>> by_state{};
    for (std::size_t value = 0; value < weights.size(); ++value)
      by_state[variable.state(static_cast<D>(value))] = weights[value];
    return observe_likelihood(untyped, by_state);
  }

  template <Domain D>
  Evidence& observe_likelihood(const Variable<D>& variable, std::initializer_list<double> weights) {
    return observe_likelihood(variable, std::span<const double>{weights});
  }

  Evidence& observe_likelihood(std::string_view name, std::initializer_list<double> weights) {
    return observe_likelihood(variables_->at(name), weights);
  }

  /// For filling by index after `clear`; each state must be its variable's, or `unobserved`.
  [[nodiscard]] std::span<State> unchecked_states() noexcept { return states_; }

  /// Withdraws a finding.
  Evidence& forget(const Variable<>& variable) {
    set_state(variables_->index_of(variable), unobserved);
    return *this;
  }
  Evidence& forget(std::string_view name) { return forget(variables_->at(name)); }

  /// Withdraws all findings.
  SEPSET_NOINLINE void clear() noexcept {
    std::fill(states_.begin(), states_.end(), unobserved);
    weights_.clear();
    likelihood_count_ = 0;
  }

  /// Replaces everything by these observations. One list may not say two things about a variable.
  void assign(std::span<const Observation> observations) {
    clear();
    for (const Observation& observation : observations) {
      const Index index = variables_->index_of(observation.variable);
      const std::span<const double> known = numbers(index);
      if (has_likelihood(index) ||
          (states_[index] != unobserved && (states_[index] != observation.state ||
                                            !std::equal(known.begin(), known.end(), observation.numbers.begin(),
                                                        observation.numbers.end(), detail::is_same_number)))) {
        detail::fail<InvalidArgument>(
            {"variable '", observation.variable.name(), "' is observed twice, differently"});
      }
      observe(observation);
    }
  }

  /// Replaces everything by evidence that was made for the same model at another size.
  SEPSET_NOINLINE void assign(const Evidence& other) {
    if (!variables_->agrees_with(other.variables()))
      detail::fail<InvalidArgument>(
          {"the evidence is for another model; `matched_to` carries it over by names"});
    clear();
    for (const Variable<>& variable : other.variables()) {
      const Index index = variable.index();
      if (other.states_[index] != unobserved)
        variable.is_real() ? observe_numbers(variable, other.numbers(index))
                           : observe(variable, other.states_[index]);
      if (other.has_likelihood(index)) observe_likelihood(variable, other.likelihood(index));
    }
  }

  /// The same findings for another model, with variables matched by name and states by label. Throws
  /// `InvalidArgument` if it lacks one of them, or has a further state where there is a likelihood.
  template <HasVariables Model>
  [[nodiscard]] Evidence matched_to(const Model& model) const {
    Evidence matched{model};
    for (const Variable<>& variable : *variables_) {
      const State state = states_[variable.index()];
      const std::span<const double> weights = likelihood(variable.index());
      if (state == unobserved && weights.empty()) continue;
      const Variable<>& other = matched.variables().at(variable.name());
      if (variable.is_real()) {
        matched.observe_numbers(other, numbers(variable.index()));
      } else if (weights.empty()) {
        matched.observe(other, variable.label(state));
      } else {
        std::vector<double> reordered(other.cardinality());
        for (State theirs = 0; theirs < reordered.size(); ++theirs)
          reordered[theirs] = weights[variable.state(other.label(theirs))];
        for (State own = 0; own < weights.size(); ++own) static_cast<void>(other.state(variable.label(own)));
        matched.observe_likelihood(other, reordered);
      }
    }
    return matched;
  }

  friend std::ostream& operator<<(std::ostream& out, const Evidence& evidence) {
    const char* separator = "";
    out << '{';
    for (const Variable<>& variable : evidence.variables()) {
      const State state = evidence.states_[variable.index()];
      const std::span<const double> weights = evidence.likelihood(variable.index());
      if (state == unobserved && weights.empty()) continue;
      out << std::exchange(separator, ", ") << variable.name();
      const std::span<const double> value = evidence.numbers(variable.index());
      if (state != unobserved && value.empty()) out << '=' << variable.label(state);
      for (std::size_t i = 0; i < value.size(); ++i) out << (i == 0 ? '=' : ' ') << value[i];
      for (std::size_t i = 0; i < weights.size(); ++i) out << (i == 0 ? " ~ " : ":") << weights[i];
    }
    return out << '}';
  }

 private:
  static constexpr double absent = -1;  // As a variable's first weight.

  [[nodiscard]] bool has_likelihood(Index variable) const noexcept {
    return likelihood_count_ > 0 && weights_[variables_->first_state(variable)] != absent;
  }

  void set_state(Index variable, State state) noexcept {
    if (has_likelihood(variable)) {
      weights_[variables_->first_state(variable)] = absent;
      --likelihood_count_;
    }
    states_[variable] = state;
  }

  std::shared_ptr<const Registry> variables_;
  PlainVector<State> states_;
  PlainVector<double> weights_;
  PlainVector<double> numbers_;
  Index likelihood_count_ = 0;
};

/// The parameter type of calls that take evidence: an `Evidence`, an observation, a braced list or vector of
/// them, or `{}`. Like `std::span`, it is not for keeping.
class EvidenceView {
 public:
  EvidenceView() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  EvidenceView(const Evidence& evidence) noexcept : evidence_(&evidence) {}
  EvidenceView(std::initializer_list<Observation> observations) noexcept : observations_(observations) {}
  EvidenceView(const Observation& observation) noexcept : observations_(&observation, 1) {}
  template <std::same_as<std::vector<Observation>> Observations>
  EvidenceView(const Observations& observations) noexcept : observations_(observations) {}
  // NOLINTEND(google-explicit-constructor)

  /// The evidence over exactly `scratch`'s variables, copied into `scratch` only if need be.
  [[nodiscard]] const Evidence& resolve(Evidence& scratch) const {
    if (over(scratch.variables()) != nullptr) return *evidence_;
    evidence_ == nullptr ? scratch.assign(observations_) : scratch.assign(*evidence_);
    return scratch;
  }

  /// The evidence if it is an `Evidence` over exactly these variables, else null.
  [[nodiscard]] const Evidence* over(const Registry& variables) const noexcept {
    const bool fits = evidence_ != nullptr && evidence_->variables().size() == variables.size() &&
                      evidence_->variables().agrees_with(variables);
    return fits ? evidence_ : nullptr;
  }

 private:
  const Evidence* evidence_ = nullptr;
  std::span<const Observation> observations_;
};

}  // namespace sepset
