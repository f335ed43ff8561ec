#pragma once

#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/registry.hpp"
#include "sepset/plan/bucket_tree.hpp"
#include "sepset/plan/greedy_order.hpp"
#include "sepset/plan/reduction.hpp"

namespace sepset {

/// What an ordering policy is asked: an order for the variables of `problem.structure`.
struct OrderRequest {
  const plan::Reduction& problem;
  const Registry&
      variables;  ///< The model's. `problem.variables` indexes it; those past its end are auxiliary.
  /// The order that this policy gave for the whole model, by the model's indices, if the engine keeps a usable
  /// one.
  std::span<const Index> general_order{};
  double general_entries = 0;  ///< Its total clique size.
  /// Whether the order is to serve as such a general one.
  bool is_general = false;
};

/// Chooses elimination orders. The result is a permutation of the problem's variables, or its bucket tree.
template <typename P>
concept OrderingPolicy = std::copy_constructible<P> &&(
    requires(const P& policy, const OrderRequest& request) {
      { policy.order(request) } -> std::same_as<plan::Order>;
    } ||
    requires(const P& policy, const OrderRequest& request) {
      { policy.order(request) } -> std::same_as<plan::BucketTree>;
    });

/// One greedy pass, in time near linear for sparse models.
template <plan::GreedyRule Rule>
struct GreedyOrder {
  [[nodiscard]] plan::Order order(const OrderRequest& request) const {
    return plan::greedy_order(request.problem.structure, Rule);
  }
};

/// Next, the variable that adds the fewest edges.
using MinFill = GreedyOrder<plan::GreedyRule::min_fill>;
/// The same, with each edge weighted by its ends' cardinalities.
using WeightedMinFill = GreedyOrder<plan::GreedyRule::weighted_min_fill>;
/// Next, the variable with the smallest clique.
using MinSize = GreedyOrder<plan::GreedyRule::min_size>;

/// The user's order. It must name each variable of the model once, else `InvalidArgument`.
/// Auxiliary variables are eliminated last.
class GivenOrder {
 public:
  explicit GivenOrder(std::vector<Variable<>> variables) : variables_(std::move(variables)) {}
  GivenOrder(std::initializer_list<Variable<>> variables) : variables_(variables) {}

  [[nodiscard]] SEPSET_NOINLINE plan::Order order(const OrderRequest& request) const {
    plan::Order order;
    VertexFlags listed(request.variables.size());
    for (const Variable<>& variable : variables_) {
      const Index index = request.variables.index_of(variable);
      if (listed[index]++ != 0)
        detail::fail<InvalidArgument>({"the given order names '", variable.name(), "' twice"});
      if (request.problem.local[index] != no_index) order.push_back(request.problem.local[index]);
    }
    for (const Variable<>& variable : request.variables) {
      if (listed[variable.index()] == 0)
        detail::fail<InvalidArgument>({"the given order lacks '", variable.name(), "'"});
    }
    for (Index auxiliary = request.variables.size(); auxiliary < request.problem.local.size(); ++auxiliary) {
      if (request.problem.local[auxiliary] != no_index) order.push_back(request.problem.local[auxiliary]);
    }
    return order;
  }

 private:
  std::vector<Variable<>> variables_;
};

}  // namespace sepset
