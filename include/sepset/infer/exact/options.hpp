#pragma once

#include <cstddef>
#include <functional>

#include "sepset/factor/scope.hpp"
#include "sepset/infer/query.hpp"
#include "sepset/plan/cost.hpp"

namespace sepset {

/// The options of `JunctionTree` and `VariableElimination`.
struct ExactOptions {
  /// The targets of queries that name none; all variables if empty.
  Scope targets{};
  /// The bytes that one query may use. Marginals, joints, totals and the MPE that need more are computed in
  /// several passes, by conditioning. Otherwise the query throws `OverBudget` before allocating.
  std::size_t memory_limit = default_memory_limit;
  /// For large steps and for batches; zero means all. Answers do not depend on it.
  unsigned threads = 0;
  /// The most multiply-adds that those passes may take together: by default a minute or two. Zero allows none.
  double operation_limit = 2e11;
  /// Told the cost of a query that takes several passes, before the first; in a batch, by any thread.
  std::function<void(const Cost&)> before_passes{};
  /// Whether a `Chain` is split into steps, where those are smaller than its table.
  bool splits_chains = true;
};

}  // namespace sepset
