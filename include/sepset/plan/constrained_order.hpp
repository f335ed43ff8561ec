#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "sepset/graph/disjoint_sets.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/plan/bucket_tree.hpp"
#include "sepset/plan/reduction.hpp"

namespace sepset::plan {

/// An order that eliminates the `deferred` variables after all others, from any ordering policy.
///
/// Eliminating a connected region of the others joins the deferred variables around it. So the policy is asked
/// with those cliques added, and each region's share of its answer is rooted at the region's clique, which
/// enlarges none.
template <typename OrderOf>
BucketTree order_deferring(const Reduction& problem, const VertexFlags& deferred, const OrderOf& order_of) {
  const Structure& whole = problem.structure;
  const Index count = whole.variable_count();
  sepset::detail::DisjointSets regions{count};
  const auto region_of = [&](Index factor) {
    Index region = no_index;
    for (const Index variable : whole.scopes[factor]) {
      if (deferred[variable] != 0) continue;
      if (region == no_index) region = regions.leader(variable);
      regions.join(region, variable);
    }
    return region;
  };
  for (Index factor = 0; factor < whole.scopes.size(); ++factor) region_of(factor);
  LinkedLists factors{count, whole.scopes.size()};
  for (Index factor = 0; factor < whole.scopes.size(); ++factor) {
    if (const Index region = region_of(factor); region != no_index) factors.push(region, factor);
  }

  // The regions apart, each with its own copies of the variables around it.
  Reduction joined = problem;
  Structure apart;
  IndexLists borders;
  PlainVector<Index> copies(count);
  PlainVector<Index> copied_for(count, no_index);
  PlainVector<Index> originals;
  for (Index region = 0; region < count; ++region) {
    for (Index factor = factors.first(region); factor != no_index; factor = factors.next(factor)) {
      for (const Index variable : whole.scopes[factor]) {
        if (std::exchange(copied_for[variable], region) != region) {
          copies[variable] = apart.variable_count();
          apart.cardinalities.push_back(whole.cardinalities[variable]);
          originals.push_back(variable);
          if (deferred[variable] != 0) borders.push(copies[variable]);
          if (deferred[variable] != 0) joined.structure.scopes.push(variable);
        }
        apart.scopes.push(copies[variable]);
      }
      apart.scopes.close();
    }
    if (factors.first(region) == no_index) continue;
    borders.close();
    joined.structure.scopes.close();
    apart.scopes.append(borders[borders.size() - 1]);
  }

  BucketTree free = order_of(joined);
  if (free.is_hopeless()) return free;
  Order by_rank(originals.size());
  for (Index copy = 0; copy < by_rank.size(); ++copy) by_rank[copy] = copy;
  std::sort(by_rank.begin(), by_rank.end(), [&](Index a, Index b) {
    return std::pair{free.rank(originals[a]), a} < std::pair{free.rank(originals[b]), b};
  });
  Order order;
  for (const Index copy : BucketTree{apart, std::move(by_rank)}.order_ending_with_each(borders)) {
    if (deferred[originals[copy]] == 0) order.push_back(originals[copy]);
  }
  for (const Index variable : free.order()) {
    if (deferred[variable] != 0) order.push_back(variable);
  }
  return {whole, std::move(order)};
}

}  // namespace sepset::plan
