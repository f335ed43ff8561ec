#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/real_variable.hpp"
#include "sepset/factor/linear_gaussian.hpp"
#include "sepset/factor/scope.hpp"
#include "sepset/kernel/dense/givens.hpp"

namespace sepset {

namespace detail {

/// Throws `InvalidArgument` for a discrete or repeated variable.
inline std::size_t coordinate_count(const Scope& scope) {
  scope.require_distinct();
  std::size_t count = 0;
  for (const Variable<>& variable : scope) count += RealVariable<>{variable}.dimension();
  return count;
}

inline std::string factor_name(const Scope& scope) {
  std::string name = "the factor over (";
  for (const Variable<>& variable : scope) append(name, {&variable == &scope[0] ? "" : ", ", variable.name()});
  return name += ')';
}

}  // namespace detail

/// A Gaussian function of real variables, whose coordinates x follow the scope. It need not be a density.
class GaussianFactor {
 public:
  /// N(value; weights x, variance): a noisy measurement of x. The variance is written as in `LinearGaussian`.
  /// Throws `InvalidModel` for a wrong shape, or a variance that is none.
  GaussianFactor(Scope scope, Coefficients weights, const Coefficients& value, Coefficients variance)
      : scope_(std::move(scope)), form_{detail::coordinate_count(scope_)} {
    const std::string name = detail::factor_name(scope_);
    if (value.size() == 0) detail::fail<InvalidModel>({name, " needs a value"});
    LinearGaussian measurement{value, std::move(weights), std::move(variance)};
    measurement.shape(value.size(), form_.width, name);
    // The rows of value + weights x - y at y = 0 are those wanted, but for the sign of x.
    const GaussianRows full = measurement.rows(name);
    for (std::size_t row = 0; row < full.rows(); ++row) {
      const double* const entries = &full.values[row * (full.width + 1)];
      for (std::size_t i = 0; i < form_.width; ++i) form_.values.push_back(-entries[i]);
      form_.values.push_back(entries[full.width]);
    }
    form_.log_scale = full.log_scale;
  }

  /// Throws `InvalidModel` if the rows do not fit the scope, or a number is not finite.
  GaussianFactor(Scope scope, GaussianRows form) : scope_(std::move(scope)), form_(std::move(form)) {
    if (form_.width != detail::coordinate_count(scope_) || form_.values.size() % (form_.width + 1) != 0 ||
        !std::isfinite(form_.log_scale) ||
        !std::all_of(form_.values.begin(), form_.values.end(),
                     [](double value) { return std::isfinite(value); }))
      detail::fail<InvalidModel>({detail::factor_name(scope_), " needs rows of ",
                                  detail::coordinate_count(scope_) + 1, " finite numbers"});
  }

  /// Its variables, in the order given.
  [[nodiscard]] const Scope& scope() const noexcept { return scope_; }
  /// Its numbers, in square-root form.
  [[nodiscard]] const GaussianRows& form() const noexcept { return form_; }

  /// At these coordinates. Throws `InvalidArgument` for another number of them.
  [[nodiscard]] double log_value(const Coefficients& point) const {
    if (point.size() != form_.width)
      detail::fail<InvalidArgument>(
          {detail::factor_name(scope_), " takes ", form_.width, " numbers, not ", point.size()});
    double sum = form_.log_scale;
    for (std::size_t first = 0; first < form_.values.size(); first += form_.width + 1) {
      double residual = -form_.values[first + form_.width];
      for (std::size_t i = 0; i < form_.width; ++i) residual += form_.values[first + i] * point[i];
      sum -= residual * residual / 2;
    }
    return sum;
  }

  /// Its rows over a scope that includes its own.
  [[nodiscard]] GaussianRows form_over(const Scope& wider) const {
    GaussianRows moved{detail::coordinate_count(wider), {}, form_.log_scale};
    for (std::size_t first = 0; first < form_.values.size(); first += form_.width + 1) {
      for (const Variable<>& variable : wider) {
        std::size_t column = 0;
        for (std::size_t axis = 0; axis < scope_.find(variable); ++axis) column += scope_[axis].dimension();
        for (Index i = 0; i < variable.dimension(); ++i)
          moved.values.push_back(column < form_.width ? form_.values[first + column + i] : 0);
      }
      moved.values.push_back(form_.values[first + form_.width]);
    }
    return moved;
  }

  /// Over the first's variables and then the second's others.
  friend GaussianFactor operator*(const GaussianFactor& a, const GaussianFactor& b) {
    Scope both = a.scope_;
    for (const Variable<>& variable : b.scope_) {
      if (!both.contains(variable)) both.push_back(variable);
    }
    GaussianRows product = a.form_over(both);
    for (const double value : b.form_over(both).values) product.values.push_back(value);
    product.log_scale += b.form_.log_scale;
    return {std::move(both), std::move(product)};
  }

 private:
  Scope scope_;
  GaussianRows form_;
};

namespace detail {

/// The factor's other variables, and its rows over `first` and then those.
inline std::pair<Scope, GaussianRows> split_off(const GaussianFactor& factor, Scope first) {
  for (const Variable<>& variable : first) {
    if (!factor.scope().contains(variable))
      fail<InvalidArgument>({"variable '", variable.name(), "' is not in ", factor_name(factor.scope())});
  }
  Scope rest;
  for (const Variable<>& variable : factor.scope()) {
    if (first.contains(variable)) continue;
    rest.push_back(variable);
    first.push_back(variable);
  }
  return {std::move(rest), factor.form_over(first)};
}

}  // namespace detail

/// The integral over some of its variables. Throws `InvalidModel`, naming one, if that is infinite.
template <std::same_as<GaussianFactor> F>
[[nodiscard]] F sum_out(const F& factor, const Scope& variables) {
  auto [rest, form] = detail::split_off(factor, variables);
  const std::size_t size = form.width + 1;
  std::vector<double> triangle(size * size);
  for (std::size_t row = 0; row < form.rows(); ++row)
    kernel::absorb_row(triangle.data(), size, &form.values[row * size]);
  GaussianRows left{detail::coordinate_count(rest), {}, form.log_scale};
  std::size_t pivot = 0;
  for (const Variable<>& variable : variables) {
    for (const std::size_t end = pivot + variable.dimension(); pivot < end; ++pivot) {
      for (std::size_t above = 0; above <= pivot; ++above) {
        if (!(triangle[pivot * (size + 1)] > 1e-13 * std::abs(triangle[above * size + pivot])))
          detail::fail<InvalidModel>(
              {detail::factor_name(factor.scope()), " has no finite integral over '", variable.name(), "'"});
      }
      left.log_scale += log_two_pi / 2 - std::log(triangle[pivot * (size + 1)]);
    }
  }
  for (std::size_t i = pivot * size; i < triangle.size(); ++i) {
    if (i % size >= pivot) left.values.push_back(triangle[i]);
  }
  return {std::move(rest), std::move(left)};
}

/// With one of its variables fixed in all coordinates. Else `InvalidArgument`.
template <std::same_as<GaussianFactor> F>
[[nodiscard]] F reduce(const F& factor, const Observation& observation) {
  const std::vector<double>& value = observation.numbers;
  observation.variable.require_dimension(value.size());
  auto [rest, form] = detail::split_off(factor, {observation.variable});
  GaussianRows left{form.width - value.size(), {}, form.log_scale};
  for (std::size_t first = 0; first < form.values.size(); first += form.width + 1) {
    for (std::size_t i = value.size(); i <= form.width; ++i) left.values.push_back(form.values[first + i]);
    for (std::size_t i = 0; i < value.size(); ++i) left.values.back() -= form.values[first + i] * value[i];
  }
  return {std::move(rest), std::move(left)};
}

}  // namespace sepset
