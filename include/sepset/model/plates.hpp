#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sepset/model/bayesian_network.hpp"
#include "sepset/model/undirected_model.hpp"

namespace sepset {

/// Variables that are repeated together.
struct Plate {
  std::string name;
  Index count = 0;
  Scope variables;
};

/// A model that `PlateModel` can repeat.
template <typename M>
concept PlateablePattern = FactorGraphModel<M> ||(GaussianModel<M>&& M::is_directed);

/// A model of which parts are repeated. A variable in several plates has a copy for each combination of their
/// indices, so plates may nest or cross. A factor is repeated over all the plates of its variables, and its
/// copies share one function, which learning ties.
template <PlateablePattern Model>
class PlateModel {
 public:
  /// `pattern` declares each variable and factor once. Throws `InvalidModel` if a variable's parent is in a
  /// plate that it is not in, since it would have a parent for each copy.
  PlateModel(Model pattern, std::vector<Plate> plates)
      : pattern_(std::move(pattern)), plates_(std::move(plates)), plates_of_(pattern_.variables().size()) {
    for (Index plate = 0; plate < plates_.size(); ++plate) {
      for (const Index variable : plates_[plate].variables.indices_in(pattern_.variables()))
        plates_of_[variable].push_back(plate);
    }
    for (const Variable<>& variable : pattern_.variables()) add_copies(variable);
    if constexpr (GaussianModel<Model>) {
      for (const Variable<>& variable : pattern_.variables()) {
        for_each_family(variable,
                        [&](const Family<dynamic, dynamic>& family, std::span<const Index> /*indices*/) {
                          if (variable.is_real()) return unrolled_.set_cpds(family, pattern_.cpds(variable));
                          if constexpr (Model::is_hybrid)
                            unrolled_.set_cpt(family, std::vector<double>(pattern_.cpt(variable).values()));
                        });
      }
    } else {
      pattern_.for_each_factor(
          [&](std::span<const Index> scope, const auto& function, Index id) { repeat(scope, function, id); });
    }
    shared_ = {};
  }

  [[nodiscard]] const Model& pattern() const noexcept { return pattern_; }
  [[nodiscard]] const std::vector<Plate>& plates() const noexcept { return plates_; }
  /// The plates of a variable of the pattern, in the order given.
  [[nodiscard]] std::span<const Index> plates_of(const Variable<>& variable) const {
    return plates_of_[pattern_.variables().index_of(variable)];
  }

  /// The ordinary model, whose variables are called `name[i][j]`.
  [[nodiscard]] const Model& unrolled() const& noexcept { return unrolled_; }
  [[nodiscard]] Model unrolled() && { return std::move(unrolled_); }

  /// The copy of a variable of the pattern, with an index for each of its plates. Else `InvalidArgument`.
  template <Domain D>
  [[nodiscard]] Variable<D> operator()(const Variable<D>& variable,
                                       std::initializer_list<Index> indices = {}) const {
    const std::span<const Index> own = plates_of(variable);
    if (indices.size() != own.size())
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' is in ", own.size(),
                                     " plates, but was given ", indices.size(), " indices"});
    for (std::size_t i = 0; i < own.size(); ++i) {
      const Plate& plate = plates_[own[i]];
      if (indices.begin()[i] >= plate.count)
        detail::fail<InvalidArgument>(
            {"plate '", plate.name, "' has ", plate.count, " copies, so none at index ", indices.begin()[i]});
    }
    const Variable<>& copy = copy_of(variable.index(), own, indices);
    if constexpr (StaticDomain<D>) {
      return unrolled_.variables().template typed<D>(copy);
    } else {
      return copy;
    }
  }

  template <int N>
  [[nodiscard]] RealVariable<N> operator()(const RealVariable<N>& variable,
                                           std::initializer_list<Index> indices = {}) const {
    return RealVariable<N>{(*this)(static_cast<const Variable<>&>(variable), indices)};
  }

  /// Gives each copy of a real variable a distribution of its own, `of_copy(indices)`, as for the known inputs
  /// of a regression. Throws what `set_cpd` throws.
  template <std::invocable<std::span<const Index>> OfCopy>
  void set_cpd(const Variable<>& variable, const OfCopy& of_copy) requires GaussianModel<Model> {
    for_each_family(variable, [&](const Family<dynamic, dynamic>& family, std::span<const Index> indices) {
      unrolled_.set_cpd(family, of_copy(indices));
    });
  }

 private:
  /// Calls `visit(indices)` for each combination.
  template <typename Visit>
  void for_each_copy(std::span<const Index> plates, const Visit& visit) const {
    std::vector<Index> counts;
    for (const Index plate : plates) counts.push_back(plates_[plate].count);
    if (entry_count(counts) > max_table_entries)
      detail::fail<InvalidModel>(
          {"plate '", plates_[plates.back()].name, "' makes more than ", max_table_entries, " copies"});
    std::vector<Index> indices(counts.size());
    for (bool more = entry_count(counts) > 0; more; more = next_entry(indices, counts))
      visit(std::span<const Index>{indices});
  }

  /// `plates` include the variable's own.
  [[nodiscard]] const Variable<>& copy_of(Index variable, std::span<const Index> plates,
                                          std::span<const Index> indices) const {
    Index position = 0;
    for (std::size_t i = 0; i < plates.size(); ++i) {
      if (std::ranges::binary_search(plates_of_[variable], plates[i]))
        position = position * plates_[plates[i]].count + indices[i];
    }
    return unrolled_.variables()[first_copies_[variable] + position];
  }

  void add_copies(const Variable<>& variable) {
    first_copies_.push_back(unrolled_.variables().size());

    for_each_copy(plates_of_[variable.index()], [&](std::span<const Index> indices) {
      std::string name = variable.name();
      for (const Index index : indices) detail::append(name, {"[", index, "]"});
      unrolled_.add_variable_like(std::move(name), variable);
    });
  }

  /// Calls `visit(copies, indices)` for each copy of a factor's scope.
  template <typename Visit>
  void for_each_scope(std::span<const Index> scope, const Visit& visit) const {
    std::vector<Index> plates;
    for (const Index variable : scope) {
      for (const Index plate : plates_of_[variable]) {
        if (std::ranges::find(plates, plate) == plates.end()) plates.push_back(plate);
        if (!Model::is_directed || std::ranges::binary_search(plates_of_[scope.back()], plate)) continue;
        detail::fail<InvalidModel>({"'", pattern_.variables()[variable].name(), "' is in plate '",
                                    plates_[plate].name, "', so its child '",
                                    pattern_.variables()[scope.back()].name(), "' must be too"});
      }
    }
    std::ranges::sort(plates);

    for_each_copy(plates, [&](std::span<const Index> indices) {
      Scope copies;
      for (const Index variable : scope) copies.push_back(copy_of(variable, plates, indices));
      visit(copies, indices);
    });
  }

  template <typename Visit>
  void for_each_family(const Variable<>& variable, const Visit& visit) const {
    for_each_scope((variable | pattern_.parents(variable)).scope.indices_in(pattern_.variables()),
                   [&](const Scope& copies, std::span<const Index> indices) {
                     visit(Family<dynamic, dynamic>{copies}, indices);
                   });
  }

  template <Factor F>
  void repeat(std::span<const Index> scope, const F& function, Index id) {
    shared_.resize(std::max(shared_.size(), id + std::size_t{1}));
    for_each_scope(scope, [&](const Scope& copies, std::span<const Index> /*indices*/) {
      if constexpr (Model::is_directed) {
        const Family<dynamic, dynamic> family{copies};
        shared_[id] ? unrolled_.tie_cpt(family, *shared_[id]) : unrolled_.set_cpt(family, function);
        shared_[id] = copies[copies.size() - 1];
      } else {
        if (!shared_[id]) shared_[id] = unrolled_.add_function(function);
        unrolled_.add_factor(copies, *shared_[id]);
      }
    });
  }

  Model pattern_;
  std::vector<Plate> plates_;
  std::vector<std::vector<Index>> plates_of_;
  Model unrolled_;
  std::vector<Index> first_copies_;
  // While unrolling: for each function of the pattern, what its further copies share.
  std::vector<std::optional<std::conditional_t<Model::is_directed, Variable<>, SharedFunction>>> shared_;
};

}  // namespace sepset
