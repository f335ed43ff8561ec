#pragma once

#include <array>
#include <cstdint>

#include "sepset/infer/total.hpp"
#include "sepset/model/static_models.hpp"

// The evidence and answers of the static engine: plain arrays, indexed by types.
namespace sepset {

/// Hard evidence on a static model, for when the observed set is decided at run time.
template <StaticModelType Model>
class StaticEvidence {
  using Variables = typename Model::Structure::Variables;

 public:
  template <VariableTag... Observed>
  constexpr StaticEvidence(Finding<Observed>... findings) noexcept {  // NOLINT(google-explicit-constructor)
    static_assert(detail::TagList<Observed...>::is_distinct, "sepset: a variable is observed twice");
    states_.fill(unobserved);
    (observe(findings), ...);
  }

  template <VariableTag V>
  constexpr StaticEvidence& observe(Finding<V> finding) noexcept {
    states_[Variables::template index<V>] = finding.state;
    return *this;
  }
  template <VariableTag V>
  constexpr StaticEvidence& forget() noexcept {
    return observe(Finding<V>{unobserved});
  }

  [[nodiscard]] constexpr const std::array<State, Variables::size>& states() const noexcept { return states_; }

 private:
  std::array<State, Variables::size> states_;
};

enum class Status : std::uint8_t {
  ok,
  impossible,    ///< The evidence has probability zero.
  out_of_range,  ///< Only with `OnLostRange::report`: the answer would have underflowed or overflowed.
};

/// A probability for each value of `V`.
template <VariableTag V, std::floating_point T>
struct StaticMarginal {
  std::array<T, cardinality_of<V>> values{};

  /// Zero for a value outside the domain.
  template <std::copyable Value>
  [[nodiscard]] constexpr T operator[](Value value) const noexcept {
    const State state = detail::state_of<V>(value);
    return state < values.size() ? values[state] : 0;
  }
};

namespace detail {

template <std::floating_point T>
struct StaticAnswer {
  Status status = Status::ok;
  WideOf<T> total{};

  [[nodiscard]] constexpr bool is_impossible() const noexcept { return status == Status::impossible; }

 protected:
  constexpr void require_total() const {
    if (status == Status::out_of_range) fail<Error>({"the answer is out of the scalar's range"});
  }
  constexpr void require_answer() const {
    require_total();
    if (is_impossible()) refuse_impossible();
  }
};

}  // namespace detail

/// Check `status` first: reading what does not exist throws, or aborts where there are no exceptions.
template <StaticModelType Model>
struct StaticPosterior : detail::StaticAnswer<typename Model::Scalar> {
  using Scalar = typename Model::Scalar;
  using Shape = typename Model::Structure;

  /// All marginals, one after another.
  std::array<Scalar, Shape::arrays.first_states.back()> values{};

  template <VariableTag V>
  [[nodiscard]] constexpr StaticMarginal<V, Scalar> marginal() const {
    this->require_answer();
    constexpr std::size_t first = Shape::arrays.first_states[Shape::Variables::template index<V>];
    StaticMarginal<V, Scalar> result;
    for (std::size_t state = 0; state < cardinality_of<V>; ++state)
      result.values[state] = values[first + state];
    return result;
  }

  /// The sum over all assignments that agree with the evidence, rounded into range: P(e) for a network.
  [[nodiscard]] constexpr LogScalar<Scalar> partition() const {
    return this->require_total(), this->total.narrowed();
  }
  /// Its log, which cannot underflow; not `constexpr`.
  [[nodiscard]] LogScalar<Scalar> log_partition() const { return this->require_total(), this->total.log(); }
  [[nodiscard]] LogScalar<Scalar> log_evidence() const requires DirectedModel<Model> { return log_partition(); }
};

/// The most probable assignment of a static model. Check `status` first.
template <StaticModelType Model>
struct StaticExplanation : detail::StaticAnswer<typename Model::Scalar> {
  using Shape = typename Model::Structure;

  std::array<State, Shape::variable_count> states{};

  /// The variable's value in the best assignment.
  template <VariableTag V>
  [[nodiscard]] constexpr DomainValue<typename V::Domain> get() const {
    this->require_answer();
    return static_cast<DomainValue<typename V::Domain>>(states[Shape::Variables::template index<V>]);
  }

  /// The log of the factors' product there.
  [[nodiscard]] LogScalar<typename Model::Scalar> log_value() const {
    return this->require_total(), this->total.log();
  }
};

}  // namespace sepset
