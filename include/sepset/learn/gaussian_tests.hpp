#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/data/counter.hpp"
#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/special_functions.hpp"

// Tests of independence on real columns. A row that lacks one of a test's variables is left out of it.
namespace sepset {

/// What a test of independence found.
struct TestResult {
  double statistic = 0;           ///< Higher is further from independence.
  double degrees_of_freedom = 0;  ///< Of its chi-squared distribution; zero for a normal one.
  double p_value = 1;             ///< The chance of so high a statistic under independence.
};

namespace learning {

/// Twice the highest log-likelihood, but for a constant. A configuration with too few rows for a variance takes
/// that of the others.
inline double twice_peak(const FamilyRegression& family) noexcept {
  double sum = 0;
  double rows = 0;
  double squares = 0;
  double scarce_rows = 0;
  const double pooled = family.pooled_variance();
  const auto log_variance = [&](double own, double count) {
    return std::log(std::max(count > 0 ? own / count : 0, family.least_variances.back()));
  };
  for (std::size_t i = 0; i < family.configurations; ++i) {
    (family.degrees_of_freedom(i) > 0 ? rows : scarce_rows) += family.weights[i];
    if (family.degrees_of_freedom(i) <= 0) continue;
    squares += family.residual_squares(i);
    sum -= family.weights[i] *
           log_variance(family.variance(i, pooled) * family.degrees_of_freedom(i), family.weights[i]);
  }
  return rows > 0 ? sum - scarce_rows * log_variance(squares, rows) : NAN;
}

/// What the scope's real variables add to the likelihood ratio, under a conditional linear Gaussian model.
template <std::same_as<void> Lazy>
TestResult real_likelihood_ratio(Counter<Lazy>& counter, std::span<const Index> scope) {
  const Registry& variables = counter.data().variables();
  TestResult result;
  std::vector<Index> given;
  const auto add = [&](double sign, std::initializer_list<Index> further) {
    std::vector<Index> family = given;
    for (const Index variable : further) family.push_back(variable);
    const FamilyRegression regression = counter.regressor().regress(family, scope);
    result.statistic += sign * twice_peak(regression);
    result.degrees_of_freedom += sign * regression.parameters();
  };
  const bool is_second_real = variables[scope[1]].is_real();
  const Index a = scope[is_second_real ? 0 : 1];
  const Index b = scope[is_second_real ? 1 : 0];
  for (const Index variable : scope.subspan(2)) {
    if (variables[b].is_real() || !variables[variable].is_real()) given.push_back(variable);
  }
  if (variables[b].is_real()) {
    add(1, {a, b});
    add(-1, {b});
  }
  // Two discrete variables meet in the distributions of the real ones that they are given.
  for (const Index variable : scope.subspan(2)) {
    if (variables[b].is_real() || !variables[variable].is_real()) continue;
    add(1, {a, b, variable});
    add(-1, {a, variable});
    add(-1, {b, variable});
    add(1, {variable});
    given.push_back(variable);
  }
  return std::isnan(result.statistic) ? TestResult{} : result;
}

}  // namespace learning

/// Fisher's z of the partial correlation: |atanh r| sqrt(rows - given - 3), against a normal distribution.
/// A discrete column is an `InvalidArgument`.
struct FisherZ {
  /// See `IndependenceTest`.
  template <std::same_as<void> Lazy>
  TestResult operator()(Counter<Lazy>& counter, std::span<const Index> scope) const {
    for (const Index variable : scope) counter.data().variables()[variable].require_dimension(1);
    thread_local std::vector<Index> family;
    family.assign(scope.rbegin(), scope.rend());
    const FamilyRegression regression = counter.regressor().regress(family);
    const double* const corner = regression.triangle(0) + regression.side * regression.side - 1;
    const double explained = std::abs(*(corner - regression.side));
    const double rounding = std::sqrt(regression.weights[0] * regression.least_variances.back());
    const double rows = regression.degrees_of_freedom(0) - 1;
    if (rows <= 0 || explained <= rounding) return {};
    const double z = std::asinh(explained / std::max(*corner, rounding)) * std::sqrt(rows);
    return {z, 0, std::erfc(z / std::sqrt(2.0))};
  }
};

}  // namespace sepset
