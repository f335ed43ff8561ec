#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sepset/data/counter.hpp"
#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/expectations.hpp"
#include "sepset/learn/log_linear/lbfgs.hpp"

namespace sepset::learning {

/// An undirected model as a vector of weights: the log of each entry of each function. Entries that are zero in
/// the model stay so, and their weights are not used.
template <typename = void>
class LogLinearLayout {
 public:
  template <FactorGraphModel Model>
  explicit LogLinearLayout(const Model& model)
      : variables_(model.shared_variables()), ends_of_(variables_->size()) {
    std::map<std::pair<Index, std::vector<Index>>, std::size_t> known;
    model.for_each_factor([&](std::span<const Index> scope, const auto& function, Index id) {
      const std::vector<Index> extents = Scope{*variables_, scope}.extents();
      const auto [place, is_new] = known.try_emplace({id, extents}, start.size());
      has_ties = has_ties || !is_new;
      for (std::size_t axis = 0; axis < scope.size(); ++axis)
        ends_of_[scope[axis]].push_back({scopes_.size(), entry_count(std::span{extents}.subspan(axis + 1))});
      scopes_.append(scope);
      firsts_.push_back(place->second);
      if (!is_new) return;
      const Table<> energies = to_table<double>(function, extents).as(Entries::energies);
      for (const double energy : energies.values()) {
        if (!MinSum::is_valid(energy))
          detail::fail<InvalidModel>({"the factor over (", variables_->name_list(scope),
                                      ") holds an entry that is no valid potential"});
        is_zero_.push_back(energy == HUGE_VAL ? 1 : 0);
        start.push_back(energy == HUGE_VAL ? 0 : -energy);
      }
    });
  }

  std::vector<double> start;
  bool has_ties = false;

  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }
  [[nodiscard]] Index factor_count() const noexcept { return scopes_.size(); }
  [[nodiscard]] std::size_t first_weight(Index factor) const noexcept { return firsts_[factor]; }

  /// A model of this kind with these weights, as energies.
  template <typename Model>
  [[nodiscard]] Model model(std::span<const double> weights) const {
    Model model;
    model.share_variables(*this);
    std::map<std::size_t, SharedFunction> shared;
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      const Scope scope{*variables_, scopes_[factor]};
      std::vector<typename Model::Scalar> energies(entry_count(scope.extents()));
      for (std::size_t i = 0; i < energies.size(); ++i)
        energies[i] = static_cast<typename Model::Scalar>(-log_of(weights, firsts_[factor] + i));
      Table<typename Model::Scalar> table{scope.extents(), std::move(energies), Entries::energies};
      if (has_ties && !shared.contains(firsts_[factor]))
        shared.emplace(firsts_[factor], model.add_function(table));
      has_ties ? model.add_factor(scope, shared.at(firsts_[factor]))
               : model.add_factor(scope, std::move(table));
    }
    return model;
  }

  /// Adds `scale` times the counts of all factors to their weights' places.
  void add(const ExpectedCounts& counts, double scale, std::span<double> sums) const noexcept {
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      for (std::size_t i = 0; i < counts.factors[factor].size(); ++i)
        sums[firsts_[factor] + i] += scale * counts.factors[factor][i];
    }
  }

  /// Complete data's mean count at each weight. Throws `ImpossibleEvidence` if a row meets a zero of the model.
  [[nodiscard]] std::vector<double> moments(const Dataset& data) const {
    const RowSets<> sets{data};
    Counter<> counter{sets};
    const double total = data.total_weight();
    std::vector<double> sums(start.size());
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      const std::span<const double> counts =
          scopes_[factor].empty() ? std::span{&total, 1} : counter.count(scopes_[factor]);
      for (std::size_t i = 0; i < counts.size(); ++i) {
        if (counts[i] > 0 && is_zero_[firsts_[factor] + i] != 0)
          detail::fail<ImpossibleEvidence>({"the data has rows with ",
                                            variables_->entry_name(scopes_[factor], i),
                                            ", where the model has a zero"});
        sums[firsts_[factor] + i] += counts[i] / total;
      }
    }
    return sums;
  }

  /// Where each factor's entry at these states lies among the weights.
  void find_entries(std::span<const State> states, std::vector<std::size_t>& entries) const {
    entries.assign(firsts_.begin(), firsts_.end());
    for (Index variable = 0; variable < states.size(); ++variable) {
      for (const End& end : ends_of_[variable]) entries[end.factor] += end.stride * states[variable];
    }
  }

  /// Calls `visit(state, weight's place)` for each factor of a variable that is now in `current`.
  template <typename Visit>
  void for_each_alternative(Index variable, State current, std::span<const std::size_t> entries,
                            const Visit& visit) const {
    const Index states = variables_->cardinalities()[variable];
    for (const End& end : ends_of_[variable]) {
      for (State state = 0; state < states; ++state)
        visit(state, entries[end.factor] + end.stride * state - end.stride * current);
    }
  }

  /// A variable's conditional given the others. Returns the log of the probability of `current`.
  double conditional(Index variable, State current, std::span<const std::size_t> entries,
                     std::span<const double> weights, std::vector<double>& probabilities) const {
    probabilities.assign(variables_->cardinalities()[variable], 0);
    for_each_alternative(variable, current, entries, [&](State state, std::size_t place) {
      probabilities[state] += log_of(weights, place);
    });
    const double own = probabilities[current];
    return own - softmax(probabilities);
  }

  void move(Index variable, State from, State to, std::span<std::size_t> entries) const noexcept {
    for (const End& end : ends_of_[variable]) entries[end.factor] += end.stride * to - end.stride * from;
  }

 private:
  struct End {
    Index factor;
    std::size_t stride;
  };

  [[nodiscard]] double log_of(std::span<const double> weights, std::size_t place) const noexcept {
    return is_zero_[place] != 0 ? -HUGE_VAL : weights[place];
  }

  std::shared_ptr<const Registry> variables_;
  IndexLists scopes_;
  std::vector<std::size_t> firsts_;
  PlainVector<std::uint8_t> is_zero_;
  std::vector<std::vector<End>> ends_of_;
};

}  // namespace sepset::learning
