#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "sepset/plan/ordering.hpp"

namespace sepset::exact {

/// An ordering policy of any type.
struct ErasedOrdering {
  std::shared_ptr<const void> policy;
  plan::BucketTree (*call)(const void* policy, const OrderRequest& request);

  plan::BucketTree operator()(const OrderRequest& request) const { return call(policy.get(), request); }
};

/// A policy as the planner calls it. Throws `InvalidArgument` if it returns no permutation.
template <OrderingPolicy Policy>
[[nodiscard]] ErasedOrdering erase_ordering(Policy policy) {
  const auto call = [](const void* erased, const OrderRequest& request) -> plan::BucketTree {
    auto order = static_cast<const Policy*>(erased)->order(request);
    if constexpr (std::same_as<decltype(order), plan::Order>) {
      VertexFlags seen(request.problem.variables.size());
      const auto is_new = [&](Index variable) { return variable < seen.size() && seen[variable]++ == 0; };
      if (order.size() != seen.size() || !std::all_of(order.begin(), order.end(), is_new)) {
        detail::fail<InvalidArgument>(
            {"the ordering policy returned no permutation of the ", seen.size(), " variables"});
      }
      return {request.problem.structure, std::move(order)};
    } else {
      return order;
    }
  };
  return {detail::make_shared<const Policy>(std::move(policy)), call};
}

}  // namespace sepset::exact
