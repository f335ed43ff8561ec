#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "sepset/factor/table_factor.hpp"
#include "sepset/infer/exact/planner.hpp"
#include "sepset/model/concepts.hpp"

namespace sepset {

/// The derivatives of one answer by each potential of each factor, with all others held fixed. They are right
/// at zeros too. Factors that share a function are listed apart; their derivatives add.
template <std::floating_point T, bool Directed = false>
class Gradient {
 public:
  /// Derivatives by small potentials outgrow `float`.
  using Number = LogScalar<T>;

  /// For engines: all zeros.
  Gradient(std::shared_ptr<const exact::Planner> planner, std::shared_ptr<const Registry> variables)
      : planner_(std::move(planner)), variables_(std::move(variables)), ends_(1, 0) {
    const plan::Structure& structure = planner_->structure();
    for (Index factor = 0; factor < structure.scopes.size(); ++factor) {
      std::size_t entries = 1;
      for (const Index variable : structure.scopes[factor]) entries *= structure.cardinalities[variable];
      ends_.push_back(ends_.back() + entries);
    }
    by_potential_.resize(ends_.back());
    by_log_.resize(ends_.back());
  }

  /// The answer itself.
  LogScalar<T> value = 0;

  /// By the potentials of the factor with this index. Throws `InvalidArgument` if there is none, or if the
  /// engine split it into steps; `ExactOptions::splits_chains` turns that off.
  [[nodiscard]] TableFactor<T> operator[](Index factor) const { return table(factor, by_potential_); }
  /// By their logs. For the log partition function that is the posterior of the factor's variables.
  [[nodiscard]] TableFactor<T> by_log(Index factor) const { return table(factor, by_log_); }

  /// By the entries of a variable's conditional table, over handles of that variable's model.
  [[nodiscard]] TableFactor<T> operator[](const Variable<>& variable) const requires Directed {
    const TableFactor<T> own = (*this)[variables_->index_of(variable)];
    Scope scope;
    for (const Variable<>& member : own.scope())
      scope.push_back(variables_->handles_beside(variable)[member.index()]);
    return {scope, own.table()};
  }

  /// The same, as the rest of each entry's row makes up for it in proportion, or evenly if that is all zero.
  /// `net` is the engine's network.
  template <DirectedModel Network>
  [[nodiscard]] TableFactor<T> covaried(const Network& net,
                                        const Variable<>& variable) const requires Directed {
    const TableFactor<T> free = (*this)[variable];
    const Table<T> table = net.cpt(variable).table().as(Entries::potentials);
    if (net.cpt(variable).scope().indices_in(*variables_) != free.scope().indices_in(*variables_))
      detail::fail<InvalidArgument>(
          {"the parents of '", variable.name(), "' have changed since the engine was built"});
    TableFactor<T> tied = free;
    const std::size_t states = variable.cardinality();
    struct Sums {
      T mass = 0;
      T weighted = 0;
      T plain = 0;
    };
    const auto with_entry = [&](const Sums& sums, std::size_t entry) {
      const T probability = table.values()[entry];
      return Sums{sums.mass + probability,
                  sums.weighted + (probability > 0 ? probability * free.values()[entry] : 0),
                  sums.plain + free.values()[entry] / static_cast<T>(states - 1)};
    };
    // The sums before and after each entry, since taking it off the whole row's would cancel.
    std::vector<Sums> after(states);
    for (std::size_t row = 0; row < table.size(); row += states) {
      if (states == 1) tied.values()[row] = 0;
      for (std::size_t state = states - 1; state > 0; --state)
        after[state - 1] = with_entry(after[state], row + state);
      Sums before;
      for (std::size_t state = 0; states > 1 && state < states; before = with_entry(before, row + state++)) {
        const T mass = before.mass + after[state].mass;
        tied.values()[row + state] -=
            mass > 0 ? (before.weighted + after[state].weighted) / mass : before.plain + after[state].plain;
      }
    }
    return tied;
  }

  /// For engines: a factor's numbers by potential and by log.
  [[nodiscard]] std::pair<Number*, Number*> entries(Index factor) noexcept {
    return {&by_potential_[ends_[factor]], &by_log_[ends_[factor]]};
  }

  /// For engines.
  void add(const Gradient& other, Number weight) noexcept {
    value += weight * other.value;
    for (std::size_t i = 0; i < by_log_.size(); ++i) {
      by_potential_[i] += weight * other.by_potential_[i];
      by_log_[i] += weight * other.by_log_[i];
    }
  }

  /// For engines: becomes `scale` times its difference from the other.
  void subtract(const Gradient& other, Number scale) noexcept {
    for (std::size_t i = 0; i < by_log_.size(); ++i) {
      by_potential_[i] = scale * (by_potential_[i] - other.by_potential_[i]);
      by_log_[i] = scale * (by_log_[i] - other.by_log_[i]);
    }
  }

 private:
  [[nodiscard]] TableFactor<T> table(Index factor, const PlainVector<Number>& numbers) const {
    const Registry& variables = *variables_;
    const plan::Structure& structure = planner_->structure();
    const Index count = structure.scopes.size() - (structure.variable_count() - variables.size());
    if (factor >= count)
      detail::fail<InvalidArgument>({"the model has ", count, " factors, so none at index ", factor});
    const std::span<const Index> scope = structure.scopes[factor];
    if (!scope.empty() && scope[0] >= variables.size()) {
      detail::fail<InvalidArgument>(
          {"the factor that ends with '", variables[scope.back()].name(),
           "' was split into steps; for its table, build the engine with {.splits_chains = false}"});
    }
    if (std::any_of(numbers.begin() + ends_[factor], numbers.begin() + ends_[factor + 1],
                    [](Number number) { return std::isnan(number); })) {
      detail::fail<InvalidArgument>(
          {"a derivative by the potentials over (", variables.name_list(scope),
           ") is a difference of numbers beyond the range of double; by_log has no such limit"});
    }
    return {Scope{variables, scope},
            std::vector<T>(numbers.begin() + ends_[factor], numbers.begin() + ends_[factor + 1])};
  }

  std::shared_ptr<const exact::Planner> planner_;
  std::shared_ptr<const Registry> variables_;
  PlainVector<std::size_t> ends_;
  PlainVector<Number> by_potential_;
  PlainVector<Number> by_log_;
};

}  // namespace sepset
