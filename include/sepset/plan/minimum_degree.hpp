#pragma once

#include <vector>

#include "sepset/core/eigen.hpp"
#include "sepset/plan/structure.hpp"

#include <Eigen/OrderingMethods>

namespace sepset::plan {

/// Eigen's approximate minimum degree. It takes near-linear time even where cliques have thousands of members,
/// which real variables can afford and the greedy rules cannot.
template <typename T = double>
Order minimum_degree_order(const Structure& structure) {
  const auto count = static_cast<int>(structure.variable_count());
  Order order(structure.variable_count());
  for (Index variable = 0; variable < order.size(); ++variable) order[variable] = variable;
  if (count <= 2) return order;
  std::vector<Eigen::Triplet<T>> pairs;
  pairs.reserve(order.size() + structure.scopes.item_count() / 2);
  for (int variable = 0; variable < count; ++variable) pairs.emplace_back(variable, variable, 1);
  for (Index scope = 0; scope < structure.scopes.size(); ++scope) {
    for (const Index a : structure.scopes[scope]) {
      for (const Index b : structure.scopes[scope]) {
        if (a > b) pairs.emplace_back(static_cast<int>(a), static_cast<int>(b), 1);
      }
    }
  }
  Eigen::SparseMatrix<T> pattern{count, count};
  pattern.setFromTriplets(pairs.begin(), pairs.end());
  pairs = {};
  typename Eigen::AMDOrdering<typename Eigen::SparseMatrix<T>::StorageIndex>::PermutationType permutation;
  Eigen::AMDOrdering<int>{}(pattern.template selfadjointView<Eigen::Lower>(), permutation);
  std::copy_n(permutation.indices().data(), count, order.begin());
  return order;
}

}  // namespace sepset::plan
