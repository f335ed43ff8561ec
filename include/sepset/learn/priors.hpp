#pragma once

#include <concepts>

#include "sepset/core/variable.hpp"
#include "sepset/learn/scores.hpp"

// Prior counts for a network's tables. An entry's estimate is its count plus its prior count, over the row's
// sum: the posterior mean.
namespace sepset {

/// One entry of a conditional table.
struct TableCell {
  const Variable<>& variable;  ///< The table's child.
  std::size_t row;             ///< The parents' configuration, last parent fastest.
  State state;                 ///< Of the child.
  std::size_t rows;            ///< How many the table has.
};

/// The same prior count in every cell.
struct Dirichlet {
  double count = 1;  ///< Finite and not negative.
  /// See `PriorPolicy`.
  double operator()(const TableCell& /*cell*/) const noexcept { return count; }
};

/// No prior counts, so what the data never shows is impossible.
struct MaximumLikelihood {
  /// See `PriorPolicy`.
  double operator()(const TableCell& /*cell*/) const noexcept { return 0; }
};

/// `K2`, `BDeu`, or any callable that gives a cell's prior count.
template <typename P>
concept PriorPolicy =
    std::same_as<P, K2> || std::same_as<P, BDeu> || std::is_invocable_r_v<double, const P&, const TableCell&>;

namespace learning {

/// Throws `InvalidArgument` for a count that is negative or not finite.
template <PriorPolicy Prior>
double prior_count([[maybe_unused]] const Prior& prior, const TableCell& cell) {
  double count = 1;
  if constexpr (std::same_as<Prior, BDeu>) {
    count = prior.sample_size / static_cast<double>(cell.rows * cell.variable.cardinality());
  } else if constexpr (!std::same_as<Prior, K2>) {
    count = prior(cell);
  }
  if (!(count >= 0 && count < HUGE_VAL))
    detail::fail<InvalidArgument>(
        {"a prior count of '", cell.variable.name(), "' is ", count, "; it must be finite and not negative"});
  return count;
}

}  // namespace learning
}  // namespace sepset
