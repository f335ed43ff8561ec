#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "sepset/core/domain.hpp"
#include "sepset/core/intervals.hpp"
#include "sepset/core/nearest_name.hpp"
#include "sepset/core/owned.hpp"

namespace sepset {

class Registry;
struct Observation;

namespace detail {

/// State labels, shared by the variables that have the same ones.
struct LabelSet {
  static constexpr std::size_t scan_limit = 8;

  std::vector<std::string> labels;
  std::unordered_map<std::string_view, Index> positions;  // Filled only past `scan_limit`.
  Index dimension = 0;  // Of a real variable, whose one state means that it has a value.

  [[nodiscard]] State find(std::string_view label) const {
    if (!positions.empty()) {
      const auto found = positions.find(label);
      return found == positions.end() ? unobserved : found->second;
    }
    for (State state = 0; state < labels.size(); ++state) {
      if (labels[state] == label) return state;
    }
    return unobserved;
  }
};

/// A variable's immutable description. Its address is the variable's identity, which copies of a model share.
struct VariableRecord {
  std::string name;
  const LabelSet* labels = nullptr;  // Null for states called "0", "1", ...
  Index index = 0;
  Index cardinality = 0;
};

/// A record that keeps its labels alive.
struct LabelledRecord : VariableRecord {
  std::shared_ptr<const LabelSet> owner;
};

}  // namespace detail

template <Domain D = Labels>
class Variable;

/// A handle on a model's variable. It is cheap to copy, valid in copies of the model, and never dangles.
/// `Variable<>` is the untyped handle, to which every typed one converts.
template <>
class Variable<Labels> {
 public:
  SEPSET_NOINLINE Variable(const Variable&) noexcept = default;
  Variable(Variable&&) noexcept = default;
  Variable& operator=(const Variable&) noexcept = default;
  Variable& operator=(Variable&&) noexcept = default;
  SEPSET_NOINLINE ~Variable() = default;

  [[nodiscard]] const std::string& name() const noexcept { return record_->name; }
  /// Its position in the model.
  [[nodiscard]] Index index() const noexcept { return record_->index; }
  [[nodiscard]] Index cardinality() const noexcept { return record_->cardinality; }

  /// The number of coordinates of a real variable; zero for a discrete one.
  [[nodiscard]] Index dimension() const noexcept {
    return record_->labels != nullptr ? record_->labels->dimension : 0;
  }
  [[nodiscard]] bool is_real() const noexcept { return dimension() > 0; }

  /// Where its states meet, if they are the intervals "<=a", "a..b", ..., ">z" of a binned number.
  template <typename = void>
  [[nodiscard]] std::optional<std::vector<double>> cuts() const {
    return record_->labels != nullptr ? detail::cuts_in(record_->labels->labels) : std::nullopt;
  }

  /// The interval that holds a number, or `unobserved` for NaN. Throws `InvalidArgument` unless it has `cuts`.
  template <std::floating_point Number>
  [[nodiscard]] State interval_of(Number number) const {
    std::optional<std::vector<double>> own = cuts();
    if (!own)
      detail::fail<InvalidArgument>(
          {"variable '", name(), "' is not real or binned; its states are ", label_list()});
    // So that 0.1F lies on the cut 0.1.
    for (double& cut : *own) cut = static_cast<double>(static_cast<Number>(cut));
    return std::isnan(number) ? unobserved : to_index(detail::interval_of(*own, static_cast<double>(number)));
  }

  /// Throws `InvalidArgument` unless it is real, with so many coordinates.
  void require_dimension(std::size_t count) const {
    if (!is_real())
      detail::fail<InvalidArgument>({"variable '", name(), "' is not real; its states are ", label_list()});
    if (count != dimension())
      detail::fail<InvalidArgument>({"variable '", name(), "' has dimension ", dimension(), ", not ", count});
  }

  /// The label of a state. Throws `InvalidArgument` past the last state.
  [[nodiscard]] SEPSET_NOINLINE std::string label(State position) const {
    if (position >= cardinality()) static_cast<void>(state(position));
    return record_->labels != nullptr ? record_->labels->labels[position] : detail::text({position});
  }

  [[nodiscard]] std::vector<std::string> labels() const {
    std::vector<std::string> all;
    for (State position = 0; position < cardinality(); ++position) all.push_back(label(position));
    return all;
  }

  /// The state with this label, or `unobserved`.
  [[nodiscard]] State find(std::string_view label) const {
    if (record_->labels != nullptr) return record_->labels->find(label);
    State number = 0;
    const auto [end, error] = std::from_chars(label.data(), label.data() + label.size(), number);
    const bool whole = error == std::errc{} && end == label.data() + label.size();
    return whole && number < cardinality() ? number : unobserved;
  }

  /// The position of a state given by label or position. Throws `InvalidArgument` if there is none.
  template <ValueOf<Labels> Value>
  [[nodiscard]] State state(const Value& value) const {
    if (is_real())
      detail::fail<InvalidArgument>({"variable '", name(), "' is real, so it takes numbers and has no states"});
    if constexpr (detail::Position<Value>) {
      if (std::cmp_less(value, 0) || std::cmp_greater_equal(value, cardinality())) {
        detail::fail<InvalidArgument>(
            {"variable '", name(), "' has ", cardinality(), " states, so none at position ", value});
      }
      return static_cast<State>(value);
    } else {
      const State found = find(value);
      if (found == unobserved) refuse_label(value);
      return found;
    }
  }

  [[nodiscard]] State value(State position) const { return state(position); }

  /// Hard evidence.
  template <ValueOf<Labels> Value>
  [[nodiscard]] Observation is(const Value& value) const;
  /// The value of a real or binned variable.
  template <std::floating_point Number>
  [[nodiscard]] Observation is(Number number) const;

  /// Likelihood evidence: P(what was seen | state) for each state, used as given.
  [[nodiscard]] Observation likelihood(std::vector<double> weights) const;

  /// "a, b, c", shortened if there are many.
  [[nodiscard]] SEPSET_NOINLINE std::string label_list() const {
    constexpr State shown = 12;
    std::string list;
    for (State position = 0; position < cardinality() && position < shown; ++position) {
      detail::append(list, {position == 0 ? "" : ", ", label(position)});
    }
    if (cardinality() > shown) list += ", ...";
    return list;
  }

  /// For a message: the nearest label to one that is unknown, as a question in brackets.
  [[nodiscard]] SEPSET_COLD SEPSET_NOINLINE std::string hint(std::string_view unknown) const {
    detail::NearestName nearest{unknown};
    for (State position = 0; record_->labels != nullptr && position < cardinality(); ++position)
      nearest.consider(record_->labels->labels[position]);
    return nearest.hint();
  }

  friend bool operator==(const Variable& a, const Variable& b) noexcept { return a.record_ == b.record_; }
  friend std::ostream& operator<<(std::ostream& out, const Variable& variable) {
    return out << variable.name() << " {" << variable.label_list() << '}';
  }

 private:
  friend class Registry;
  explicit Variable(std::shared_ptr<const detail::VariableRecord> record) noexcept
      : record_(std::move(record)) {}

  [[noreturn]] SEPSET_COLD void refuse_label(std::string_view label) const {
    detail::fail<InvalidArgument>(
        {"variable '", name(), "' has no state '", label, "'", hint(label), "; its states are ", label_list()});
  }

  std::shared_ptr<const detail::VariableRecord> record_;
};

/// One piece of evidence, made by `variable.is(value)` or `variable.likelihood(weights)`.
struct Observation {
  Variable<> variable;
  State state = unobserved;        ///< `unobserved` for likelihood evidence.
  std::vector<double> likelihood;  ///< Empty for hard evidence.
  std::vector<double> numbers{};   ///< The value of a real variable.
};

namespace detail {

/// For a binned variable, an `int` could be meant as a number or as a position.
template <typename Value>
void require_unambiguous([[maybe_unused]] const Variable<>& variable, [[maybe_unused]] const Value& value) {
  if constexpr (std::signed_integral<Value>) {
    if (variable.cardinality() > 1 && variable.cuts()) {
      fail<InvalidArgument>({"variable '", variable.name(), "' is binned, so write the number as ", value,
                             ".0, or give one of the labels ", variable.label_list()});
    }
  }
}

}  // namespace detail

template <ValueOf<Labels> Value>
Observation Variable<Labels>::is(const Value& value) const {
  detail::require_unambiguous(*this, value);
  return {*this, state(value), {}};
}

template <std::floating_point Number>
Observation Variable<Labels>::is(Number number) const {
  if (is_real()) return {*this, 0, {}, {static_cast<double>(number)}};
  if (std::isnan(number)) detail::fail<InvalidArgument>({"no state of variable '", name(), "' holds NaN"});
  return {*this, interval_of(number), {}};
}

inline Observation Variable<Labels>::likelihood(std::vector<double> weights) const {
  return {*this, unobserved, std::move(weights)};
}

/// A handle whose values have the type of its domain.
template <Domain D>
class Variable : public Variable<Labels> {
 public:
  /// The position of a value among the model's states, which a file may list in another order than `D`.
  template <ValueOf<D> Value>
  [[nodiscard]] State state(Value value) const {
    if constexpr (NamedDomain<D>) {
      return states_[Variable<>::state(static_cast<long long>(value))];
    } else {
      return Variable<>::state(value);
    }
  }

  /// The value that a state stands for.
  [[nodiscard]] DomainValue<D> value(State position) const {
    State found = Variable<>::state(position);
    for (State candidate = 0; candidate < states_.size(); ++candidate) {
      if (states_[candidate] == position) found = candidate;
    }
    return static_cast<DomainValue<D>>(found);
  }

  /// Whether the model lists the states in the order of `D`'s values.
  [[nodiscard]] bool is_in_domain_order() const noexcept {
    for (State position = 0; position < states_.size(); ++position) {
      if (states_[position] != position) return false;
    }
    return true;
  }

  /// Hard evidence.
  template <ValueOf<D> Value>
  [[nodiscard]] Observation is(Value value) const {
    return {*this, state(value), {}};
  }

  /// Likelihood evidence: P(what was seen | value) for each value of `D` in turn, used as given.
  template <std::size_t N>
  [[nodiscard]] Observation likelihood(const double (&weights)[N]) const {
    static_assert(N == domain_size<D>, "sepset: a likelihood needs one weight for each state of the variable");
    std::vector<double> by_state(N);
    for (std::size_t value = 0; value < N; ++value)
      by_state[state(static_cast<DomainValue<D>>(value))] = weights[value];
    return Variable<>::likelihood(std::move(by_state));
  }

 private:
  friend class Registry;
  using StateMap = std::array<State, NamedDomain<D> ? domain_size<D> : 0>;

  Variable(Variable<> untyped, const StateMap& states) noexcept
      : Variable<>(std::move(untyped)), states_(states) {}

  StateMap states_;
};

namespace detail {

/// The state of a hard observation. Throws `InvalidArgument` for a likelihood.
inline State state_of(const Observation& observation) {
  if (observation.state == unobserved)
    fail<InvalidArgument>({"'", observation.variable.name(), "' needs a state here, not a likelihood"});
  return observation.state;
}

/// Bare numbers that go with a typed handle would be taken in the type's order, so the model's must be the
/// same.
template <Domain D>
const Variable<>& in_domain_order(const Variable<D>& variable) {
  if constexpr (NamedDomain<D>) {
    if (!variable.is_in_domain_order()) {
      fail<InvalidArgument>(
          {"the model lists the states of '", variable.name(), "' as ", variable.label_list(),
           ", unlike the handle's type; use an untyped handle, whose numbers follow that order"});
    }
  }
  return variable;
}

}  // namespace detail

}  // namespace sepset
