#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "sepset/graph/chain_graph.hpp"
#include "sepset/infer/variable_elimination.hpp"
#include "sepset/model/factor_graph.hpp"

namespace sepset {

/// A product of conditionals, each of a component of variables given its parents, and each itself a normalised
/// product of tables (the Lauritzen-Wermuth-Frydenberg reading). Engines see the tables and, for each
/// component, one more over its parents that normalises them; so `log_partition()` is log P(e).
template <std::floating_point T = double>
class ChainGraphModel : public detail::VariableOwner<ChainGraphModel<T>> {
 public:
  using Scalar = T;
  static constexpr bool is_directed = false;

  /// P(members | parents) is proportional to the product of the factors, each of which holds a member. Their
  /// other variables are the parents. Throws `InvalidModel`, and changes nothing, if a member has a component
  /// already, if arcs would close a cycle among the components, or if some states of the parents leave no
  /// member a state.
  void add_component(const Scope& members, std::vector<TableFactor<T>> factors) {
    const Registry& variables = this->variables();
    const std::vector<Index> inside = members.indices_in(variables);
    if (inside.empty()) detail::fail<InvalidModel>({"a component needs a variable"});
    for (const Index member : inside) {
      if (component_of_[member] != no_index)
        detail::fail<InvalidModel>({"variable '", variables[member].name(), "' is in a component already"});
    }
    std::vector<Index> sorted = inside;
    std::ranges::sort(sorted);
    const auto is_member = [&](const Variable<>& variable) {
      return std::ranges::binary_search(sorted, variable.index());
    };
    Scope parents;
    for (const TableFactor<T>& factor : factors) {
      const std::vector<Index> scope = factor.scope().indices_in(variables);
      if (std::ranges::none_of(factor.scope(), is_member))
        detail::fail<InvalidModel>(
            {"the factor over (", variables.name_list(scope), ") holds no variable of its component"});
      const bool energies = factor.table().entries() == Entries::energies;
      const auto is_valid = [energies](T entry) {
        return energies ? MinSum::is_valid(entry) : SumProduct::is_valid(entry);
      };
      if (!std::ranges::all_of(factor.values(), is_valid))
        detail::fail<InvalidModel>(
            {"the factor over (", variables.name_list(scope), ") holds an entry that is no valid potential"});
      for (const Variable<>& variable : factor.scope()) {
        if (!is_member(variable) && !parents.contains(variable)) parents.push_back(variable);
      }
    }
    factors.push_back(normaliser(members, parents, factors));
    order(inside, parents.indices_in(variables));
    for (const Index member : inside) component_of_[member] = inside[0];
    members_.append(inside);
    for (const TableFactor<T>& factor : factors) {
      scopes_.append(factor.scope().indices_in(variables));
      tables_.push_back(factor.table());
      owners_.push_back(inside[0]);
    }
  }

  /// In each factor, members are joined by edges and get arcs from the parents. Built on each call.
  [[nodiscard]] Pdag graph() const {
    Pdag graph{this->variables().size()};
    for (Index factor = 0; factor < scopes_.size(); ++factor) {
      for (const Index member : scopes_[factor]) {
        for (const Index other :
             component_of_[member] == owners_[factor] ? scopes_[factor] : std::span<const Index>{})
          component_of_[other] == owners_[factor] ? graph.set_edge(other, member)
                                                  : graph.set_arc(other, member);
      }
    }
    return graph;
  }

  /// The connected components of `graph()`, each after its parents.
  [[nodiscard]] std::vector<Scope> components() const {
    std::vector<Scope> scopes;
    for (const std::vector<Index>& component : chain_components(graph()))
      scopes.emplace_back(this->variables(), component);
    return scopes;
  }

  /// Calls `visit(indices of the members, factors)` with what each `add_component` was given.
  template <std::invocable<std::span<const Index>, const std::vector<TableFactor<T>>&> Visit>
  void for_each_component(const Visit& visit) const {
    for (Index component = 0, factor = 0; component < members_.size(); ++component) {
      std::vector<TableFactor<T>> factors;
      for (; factor < scopes_.size() && owners_[factor] == members_[component][0]; ++factor)
        factors.emplace_back(Scope{this->variables(), scopes_[factor]}, tables_[factor]);
      factors.pop_back();
      visit(members_[component], factors);
    }
  }

  /// See `FactorGraphModel`. Throws `InvalidModel` if a variable is in no component.
  template <FactorVisitor Visit>
  void for_each_factor(const Visit& visit) const {
    for (const Variable<>& variable : this->variables()) {
      if (component_of_[variable.index()] == no_index)
        detail::fail<InvalidModel>({"variable '", variable.name(), "' is in no component"});
    }
    for (Index factor = 0; factor < scopes_.size(); ++factor) visit(scopes_[factor], tables_[factor], factor);
  }

 private:
  friend detail::VariableOwner<ChainGraphModel>;

  void variable_added() {
    component_of_.push_back(no_index);
    precedence_.add_vertex();
  }

  /// The parents precede the first member, and that the others.
  void order(std::span<const Index> members, std::span<const Index> parents) {
    Index culprit = precedence_.set_parents(members[0], parents);
    std::size_t joined = 1;
    for (; culprit == no_index && joined < members.size(); ++joined) {
      if (!precedence_.add_arc(members[0], members[joined])) culprit = members[joined];
    }
    if (culprit == no_index) return;
    for (const Index member : members) static_cast<void>(precedence_.set_parents(member, {}));
    detail::fail<InvalidModel>({"the component (", this->variables().name_list(members),
                                ") would close a cycle through '", this->variables()[culprit].name(), "'"});
  }

  /// 1 / Z(parents), in energies so that it keeps its range.
  [[nodiscard]] TableFactor<T> normaliser(const Scope& members, const Scope& parents,
                                          const std::vector<TableFactor<T>>& factors) const {
    using Wide = LogScalar<T>;
    FactorGraph<Table<Wide>> part;
    const auto within = [&](const Scope& scope) {
      Scope copies;
      for (const Variable<>& variable : scope) {
        const bool is_new = part.variables().find(variable.name()) == no_index;
        copies.push_back(is_new ? part.add_variable(variable.name(), variable.cardinality())
                                : part.variable(variable.name()));
      }
      return copies;
    };
    const Scope given = within(parents);
    within(members);
    for (const TableFactor<T>& factor : factors)
      part.add_factor(within(factor.scope()), to_table<Wide>(factor.table(), factor.scope().extents()));
    const VariableElimination<FactorGraph<Table<Wide>>, SoftMinSum> engine{part};
    const std::size_t rows = entry_count(parents.extents());
    std::vector<Wide> totals{MinSum::zero<Wide>()};
    if (!engine.infer({}, {.targets = {part.variable(members[0].name())}}).is_impossible())
      totals = engine.joint(given).values();
    std::vector<T> energies(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      if (totals[row] == MinSum::zero<Wide>()) {
        detail::fail<InvalidModel>({"the component of '", members[0].name(), "' has no possible state",
                                    parents.empty() ? "" : " when ",
                                    this->variables().entry_name(parents.indices_in(this->variables()), row)});
      }
      energies[row] = static_cast<T>(-totals[row]);
    }
    return {parents, std::move(energies), Entries::energies};
  }

  PlainVector<Index> component_of_;  // Its first member.
  Dag precedence_;
  IndexLists members_;
  IndexLists scopes_;
  std::vector<Table<T>> tables_;
  PlainVector<Index> owners_;  // Each factor's component.
};

}  // namespace sepset
