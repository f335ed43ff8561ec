#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "sepset/data/dataset.hpp"
#include "sepset/family/categorical_emission.hpp"

namespace sepset {

/// Each state emits a row of a data set, whose cells are independent given the state: a latent class.
template <std::same_as<double> T = double>
class BasicColumnEmission {
  using Table = BasicCategoricalEmission<T>;

 public:
  /// A row for each observation.
  using Data = Dataset;

  /// An emission for each variable of a model or data set. Throws `InvalidModel` unless they are discrete and
  /// the shapes fit.
  template <HasVariables Owner>
  BasicColumnEmission(const Owner& owner, std::vector<Table> columns)
      : variables_(owner.shared_variables()), columns_(std::move(columns)) {
    if (columns_.empty() || columns_.size() != variables_->size())
      detail::fail<InvalidModel>({"there must be an emission for each of at least one variable, not ",
                                  columns_.size(), " for ", variables_->size()});
    for (const Variable<>& variable : *variables_) {
      if (variable.is_real())
        detail::fail<InvalidModel>(
            {"column '", variable.name(), "' is real; bin it, or use a GaussianEmission"});
      const Table& own = columns_[variable.index()];
      if (own.state_count() != state_count() || own.symbol_count() != variable.cardinality())
        detail::fail<InvalidModel>({"the emission of '", variable.name(), "' is ", own.state_count(), " by ",
                                    own.symbol_count(), ", not ", state_count(), " by ",
                                    variable.cardinality()});
    }
  }

  /// A shape for learning, which adds `prior` to each count.
  template <HasVariables Owner>
  [[nodiscard]] static BasicColumnEmission uniform(Index states, const Owner& owner, T prior = 0) {
    std::vector<Table> columns;
    for (const Index symbols : owner.variables().cardinalities())
      columns.push_back(Table::uniform(states, symbols).with_prior(prior));
    return {owner, std::move(columns)};
  }

  /// The columns' names and labels.
  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  /// The same, for what outlives it.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables_; }
  /// The emission of each variable.
  [[nodiscard]] const std::vector<Table>& columns() const noexcept { return columns_; }
  /// The number of hidden states.
  [[nodiscard]] Index state_count() const noexcept { return columns_[0].state_count(); }
  /// See `LearnableEmission`.
  [[nodiscard]] std::size_t statistic_count() const noexcept { return offset(variables_->state_count()); }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const noexcept {
    return statistic_count() - offset(columns_.size());
  }

  /// Throws `InvalidArgument` unless the data has the same names and labels in the same order.
  std::size_t check(const Dataset& rows) const {
    if (!variables_->looks_like(rows.variables()))
      detail::fail<InvalidArgument>(
          {"the data set's columns or labels are not the emission's; pass data.matched_to(emission)"});
    return rows.size();
  }

  /// See `Emission`.
  void log_densities(const Dataset& rows, const EmissionBlock& block) const {
    for (State state = 0; state < state_count(); ++state) std::fill_n(block[state], block.count, 0);
    for (Index i = 0; i < columns_.size(); ++i)
      rows.column(i).visit([&](auto cells) { columns_[i].add_log_densities(cells.data(), block); });
  }

  /// See `SampledEmission`.
  [[nodiscard]] Dataset sample(std::span<const State> states, RandomStream& random) const {
    Dataset rows{*this, states.size()};
    for (Index i = 0; i < columns_.size(); ++i) {
      const std::vector<State> cells = columns_[i].sample(states, random);
      for (std::size_t row = 0; row < cells.size(); ++row) rows.edit_column(i).set(row, cells[row]);
    }
    return rows;
  }

  /// See `LearnableEmission`.
  void accumulate(const Dataset& rows, const EmissionBlock& weights, std::span<T> sums) const {
    for (Index i = 0; i < columns_.size(); ++i) {
      T* const own = &sums[offset(variables_->first_state(i))];
      rows.column(i).visit([&](auto cells) { columns_[i].add_counts(cells.data(), weights, own); });
    }
  }

  /// See `LearnableEmission`.
  void maximise(std::span<const T> sums) {
    for (Index i = 0; i < columns_.size(); ++i)
      columns_[i].maximise(sums.subspan(offset(variables_->first_state(i))));
  }

  /// The draws follow the names, so the order of the columns does not matter.
  void randomise(std::span<const Dataset> /*data*/, RandomStream& random) {
    const RandomStream base{random()};
    for (const Variable<>& variable : *variables_) {
      RandomStream own = base;
      for (const char letter : variable.name()) own = own.substream(static_cast<unsigned char>(letter));
      columns_[variable.index()].randomise({}, own);
    }
  }

 private:
  [[nodiscard]] std::size_t offset(std::size_t symbols) const noexcept { return symbols * state_count(); }

  std::shared_ptr<const Registry> variables_;
  std::vector<Table> columns_;
};
/// A column emission in `double`.
using ColumnEmission = BasicColumnEmission<>;

}  // namespace sepset
