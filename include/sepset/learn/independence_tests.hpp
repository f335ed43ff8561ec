#pragma once

#include <algorithm>
#include <span>

#include "sepset/data/counter.hpp"
#include "sepset/factor/scope.hpp"
#include "sepset/graph/separation.hpp"
#include "sepset/learn/gaussian_tests.hpp"

namespace sepset {

/// `test(counter, scope)` tests the first two of the data's variables in `scope`, given the others.
template <typename T>
concept IndependenceTest = std::copyable<T> &&
    requires(const T& test, Counter<>& counter, std::span<const Index> scope) {
  { test(counter, scope) } -> std::same_as<TestResult>;
};

namespace learning {

/// Sums `of_slice(cell, row sums, column sums, total)` over the configurations of the given variables.
/// A row that lacks one of the variables is left out of this test.
template <std::same_as<void> Lazy, typename OfSlice>
TestResult test_table(Counter<Lazy>& counter, std::span<const Index> scope, bool takes_reals,
                      const OfSlice& of_slice) {
  const std::span<const Index> states = counter.data().variables().cardinalities();
  const std::size_t rows = states[scope[0]];
  const std::size_t columns = states[scope[1]];
  std::size_t slices = 1;
  for (const Index variable : scope.subspan(2)) slices = saturating_product(slices, states[variable]);
  TestResult result{0, static_cast<double>((rows - 1) * (columns - 1)) * static_cast<double>(slices)};
  if (saturating_product(slices, rows * columns) > max_counted_cells) return result;
  const std::span<const double> counts = takes_reals ? counter.count_with_reals(scope) : counter.count(scope);
  thread_local std::vector<double> sums;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    const auto cell = [&](std::size_t row, std::size_t column) {
      return counts[(row * columns + column) * slices + slice];
    };
    sums.assign(rows + columns, 0);
    double total = 0;
    for (std::size_t row = 0; row < rows; total += sums[row++]) {
      for (std::size_t column = 0; column < columns; ++column) {
        sums[row] += cell(row, column);
        sums[rows + column] += cell(row, column);
      }
    }
    if (total > 0)
      result.statistic += of_slice(cell, std::span{sums}.first(rows), std::span{sums}.subspan(rows), total);
  }
  result.statistic = std::max(result.statistic, 0.0);
  result.p_value = chi_squared_tail(result.statistic, result.degrees_of_freedom);
  return result;
}

}  // namespace learning

/// The likelihood ratio: 2 N times the conditional mutual information. Empty cells count in the degrees of
/// freedom. Real columns are taken to be conditional linear Gaussian.
struct GSquared {
  /// See `IndependenceTest`.
  template <std::same_as<void> Lazy>
  TestResult operator()(Counter<Lazy>& counter, std::span<const Index> scope) const {
    const Registry& variables = counter.data().variables();
    if (!variables.has_reals()) return of_table(counter, scope);
    std::size_t cells = scope.size() * scope.size();
    for (const Index variable : scope) {
      learning::require_scalar(variables[variable]);
      cells = saturating_product(cells, variables.cardinalities()[variable]);
    }
    if (cells > learning::max_counted_cells) return {};
    const TestResult table = variables[scope[0]].is_real() || variables[scope[1]].is_real()
                                 ? TestResult{}
                                 : of_table(counter, scope);
    TestResult result = learning::real_likelihood_ratio(counter, scope);
    result.statistic = std::max(0.0, result.statistic + table.statistic);
    result.degrees_of_freedom += table.degrees_of_freedom;
    result.p_value = learning::chi_squared_tail(result.statistic, result.degrees_of_freedom);
    return result;
  }

 private:
  template <std::same_as<void> Lazy>
  static TestResult of_table(Counter<Lazy>& counter, std::span<const Index> scope) {
    return learning::test_table(
        counter, scope, true,
        [](const auto& cell, std::span<const double> rows, std::span<const double> columns, double total) {
          double sum = learning::x_log_x(total);
          for (std::size_t row = 0; row < rows.size(); sum -= learning::x_log_x(rows[row++])) {
            for (std::size_t column = 0; column < columns.size(); ++column)
              sum += learning::x_log_x(cell(row, column));
          }
          for (const double count : columns) sum -= learning::x_log_x(count);
          return 2 * sum;
        });
  }
};

/// Pearson's statistic, with the same degrees of freedom.
struct ChiSquared {
  /// See `IndependenceTest`.
  template <std::same_as<void> Lazy>
  TestResult operator()(Counter<Lazy>& counter, std::span<const Index> scope) const {
    return learning::test_table(
        counter, scope, false,
        [](const auto& cell, std::span<const double> rows, std::span<const double> columns, double total) {
          double sum = 0;
          for (std::size_t row = 0; row < rows.size(); ++row) {
            for (std::size_t column = 0; column < columns.size(); ++column) {
              const double expected = rows[row] * columns[column] / total;
              sum +=
                  expected > 0 ? (cell(row, column) - expected) * (cell(row, column) - expected) / expected : 0;
            }
          }
          return sum;
        });
  }
};

/// Answers from a known DAG, whose vertex i is the data's variable i, and reads no rows.
struct SeparationOracle {
  Dag truth;  ///< Independence is d-separation in this.

  /// The p-value is one or zero.
  template <std::same_as<void> Lazy>
  TestResult operator()(Counter<Lazy>& /*counter*/, std::span<const Index> scope) const {
    return separated(truth, {scope[0]}, {scope[1]}, scope.subspan(2)) ? TestResult{} : TestResult{1, 0, 0};
  }
};

/// Tests whether `a` and `b` are independent given `given`.
template <IndependenceTest Test = GSquared>
[[nodiscard]] TestResult test_independence(const Dataset& data, const Variable<>& a, const Variable<>& b,
                                           const Scope& given = {}, const Test& test = {}) {
  Scope scope{a, b};
  for (const Variable<>& variable : given) scope.push_back(variable);
  const RowSets<std::void_t<Test>> sets{data};
  Counter<std::void_t<Test>> counter{sets};
  return test(counter, scope.indices_in(data.variables()));
}

}  // namespace sepset
