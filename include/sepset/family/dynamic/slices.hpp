#pragma once

#include <memory>
#include <span>
#include <vector>

#include "sepset/factor/scope.hpp"
#include "sepset/factor/table.hpp"
#include "sepset/model/concepts.hpp"

namespace sepset::slices {

/// Some slices of a dynamic network, as the engines see them. Unlike in a network, a table can be replaced
/// without touching the factors that share it, and need not be a conditional.
template <std::same_as<double> T>
struct Window {
  using Scalar = T;
  static constexpr bool is_directed = false;

  std::shared_ptr<const Registry> registry;
  std::vector<Table<T>> tables{};
  IndexLists scopes{};
  std::vector<Index> table_of{};  ///< By factor.

  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return registry; }

  void add(std::span<const Index> scope, Index table) {
    scopes.append(scope);
    table_of.push_back(table);
  }

  /// Makes table i that of the network's variable i.
  template <FactorGraphModel Network>
  void take_tables(const Network& net) {
    tables.clear();
    net.for_each_factor([&](std::span<const Index> scope, const auto& function, Index /*id*/) {
      tables.push_back(to_table<T>(function, Scope{net.variables(), scope}.extents()));
    });
  }

  template <FactorVisitor Visit>
  void for_each_factor(const Visit& visit) const {
    for (Index factor = 0; factor < table_of.size(); ++factor)
      visit(std::span<const Index>{scopes[factor]}, tables[table_of[factor]], table_of[factor]);
  }
};

/// The parents and then the variable, each renamed.
template <DirectedModel Network, typename Rename>
[[nodiscard]] PlainVector<Index> family_of(const Network& net, Index variable, const Rename& rename) {
  PlainVector<Index> family;
  for (const Index parent : net.graph().parents(variable)) family.push_back(rename(parent));
  family.push_back(rename(variable));
  return family;
}

}  // namespace sepset::slices
