#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "sepset/plan/ordering.hpp"
#include "sepset/plan/retriangulation.hpp"
#include "sepset/plan/sweep_order.hpp"

namespace sepset {

/// The default ordering: it searches in proportion to the work that a better order could save. A small model
/// gets one greedy pass. A larger one gets the other greedy rules, a sweep, and local re-triangulation, until
/// the search has cost a fraction of one query on the best order so far. Budgets count steps (about a
/// nanosecond each), so the order is the same on every machine.
struct SearchedOrder {
  /// Scales the search. Raise it towards the number of queries that will share the plan.
  double effort = 1;
  /// If positive, the steps to spend, however large or small the model.
  double steps = 0;
  std::uint64_t seed = 0;

  [[nodiscard]] plan::BucketTree order(const OrderRequest& request) const;
};

namespace plan {

class OrderSearch {
 public:
  OrderSearch(const SearchedOrder& options, const OrderRequest& request)
      : options_(options),
        request_(request),
        structure_(request.problem.structure),
        pass_steps_(60 * static_cast<double>(structure_.scopes.item_count())) {
    for (Index factor = 0; factor < structure_.scopes.size(); ++factor) {
      double entries = 1;
      for (const Index variable : structure_.scopes[factor]) entries *= structure_.cardinalities[variable];
      table_entries_ += entries;
    }
  }

  SEPSET_NOINLINE BucketTree run() && {
    if (!request_.general_order.empty()) inherit();
    if (!best_ || can_afford(pass_steps_)) try_rule(GreedyRule::weighted_min_fill);
    // For one query, a search shorter than this costs more than it finds.
    if (!request_.is_general && options_.steps == 0) spent_ += 1.5e5;
    if (can_afford(pass_steps_)) try_rule(GreedyRule::min_size);
    if (can_afford(pass_steps_) && !has_equal_cardinalities()) try_rule(GreedyRule::min_fill);
    if (can_afford(8 * pass_steps_)) consider(sweep_order(structure_));
    if (can_afford(pass_steps_) && best_->size() > 0 && best_->total_entries() < beyond_reach) retriangulate();
    return std::move(*best_);
  }

 private:
  static constexpr double general_limit = 2e8;
  static constexpr double query_limit = 2e9;
  /// Local search gains a few orders of magnitude; past this total it cannot bring a query within reach.
  static constexpr double beyond_reach = 0x1p48;

  [[nodiscard]] double budget(double entries, bool general) const noexcept {
    if (options_.steps > 0) return options_.steps;
    // A query takes about half a nanosecond an entry. A general order serves many, so it gets more.
    return options_.effort * (general ? std::min(0.5 * entries + std::min(4 * entries, 2e5), general_limit)
                                      : std::min(0.25 * entries, query_limit));
  }

  [[nodiscard]] bool can_afford(double steps) const noexcept {
    // Every order reads the model's own tables, so only the rest can be saved.
    const double avoidable = std::max(0.0, best_->total_entries() - std::min(table_entries_, beyond_reach));
    return spent_ + steps <= budget(avoidable, request_.is_general);
  }

  [[nodiscard]] bool has_equal_cardinalities() const noexcept {
    const PlainVector<Index>& cardinalities = structure_.cardinalities;
    return std::adjacent_find(cardinalities.begin(), cardinalities.end(), std::not_equal_to<>{}) ==
           cardinalities.end();
  }

  SEPSET_NOINLINE void consider(Order order) {
    BucketTree tree{structure_, std::move(order)};
    spent_ += pass_steps_ / 4;
    const auto rating = [](const BucketTree& rated) {
      return std::pair{rated.is_hopeless(), rated.total_entries()};
    };
    if (!best_ || rating(tree) < rating(*best_)) best_ = std::move(tree);
  }

  /// The general order, restricted to this problem, with credit for the share of its search that still applies.
  void inherit() {
    Order order;
    order.reserve(structure_.variable_count());
    for (const Index variable : request_.general_order) {
      if (request_.problem.local[variable] != no_index) order.push_back(request_.problem.local[variable]);
    }
    consider(std::move(order));
    const double share = std::min(1.0, best_->total_entries() / request_.general_entries);
    spent_ = share * share * budget(request_.general_entries, true);
  }

  void try_rule(GreedyRule rule) {
    std::size_t steps = 0;
    consider(greedy_order(structure_, rule, steps));
    spent_ += pass_steps_ / 2 + 3 * static_cast<double>(steps);
  }

  SEPSET_NOINLINE void retriangulate() {
    Retriangulator search{structure_, *best_, options_.seed};
    while (can_afford(0)) spent_ += static_cast<double>(search.move());
  }

  const SearchedOrder& options_;
  const OrderRequest& request_;
  const Structure& structure_;
  double pass_steps_;
  double table_entries_ = 0;
  double spent_ = 0;
  std::optional<BucketTree> best_;
};

}  // namespace plan

inline plan::BucketTree SearchedOrder::order(const OrderRequest& request) const {
  return plan::OrderSearch{*this, request}.run();
}

}  // namespace sepset
