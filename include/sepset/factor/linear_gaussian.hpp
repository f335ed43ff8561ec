#pragma once

#include <cmath>
#include <string_view>
#include <vector>

#include "sepset/factor/coefficients.hpp"
#include "sepset/kernel/dense/cholesky.hpp"

namespace sepset {

/// exp(log_scale - |A x - b|^2 / 2): a Gaussian function in square-root form.
struct GaussianRows {
  /// The number of coordinates of x.
  std::size_t width = 0;
  /// The rows of [A b].
  std::vector<double> values{};
  /// The log of the factor in front.
  double log_scale = 0;

  /// Of A.
  [[nodiscard]] std::size_t rows() const noexcept { return values.size() / (width + 1); }
};

/// y ~ N(intercept + weights x, variance), where x is the real parents' coordinates in their order.
struct LinearGaussian {
  /// Zero if it is left out.
  Coefficients intercept{};
  /// A row for each coordinate of y.
  Coefficients weights{};
  /// For a vector: its covariance matrix, the diagonal of that, or one variance for all coordinates.
  Coefficients variance = 1.0;

  /// Member by member.
  friend bool operator==(const LinearGaussian&, const LinearGaussian&) = default;

  /// Gives each part its full shape. Throws `InvalidModel`, about `owner`, if one does not fit.
  void shape(std::size_t outputs, std::size_t inputs, std::string_view owner) {
    if (weights.size() == 0 && inputs > 0)
      detail::fail<InvalidModel>({owner, " needs weights, ", outputs, " by ", inputs});
    intercept.shape(outputs, 1, "intercept", owner);
    weights.shape(outputs, inputs, "weights", owner);
    if (outputs > 1 && variance.rows() == 1 && (variance.size() == 1 || variance.size() == outputs)) {
      std::vector<double> full(outputs * outputs);
      for (std::size_t i = 0; i < outputs; ++i) full[i * (outputs + 1)] = variance[i % variance.size()];
      variance = std::move(full);
    }
    variance.shape(outputs, outputs, "variance", owner);
  }

  /// The density, over x and then y, once it has its shape. Throws `InvalidModel` unless the variance is
  /// symmetric and positive definite.
  [[nodiscard]] GaussianRows rows(std::string_view owner) const {
    const std::size_t outputs = intercept.size();
    const std::size_t inputs = weights.size() / outputs;
    const std::vector<double> root = root_of_variance(owner);
    GaussianRows form{inputs + outputs, std::vector<double>(outputs * (inputs + outputs + 1))};
    for (std::size_t i = 0; i < outputs; ++i) {
      double* const row = &form.values[i * (form.width + 1)];
      for (std::size_t j = 0; j < inputs; ++j) row[j] = -weights[i * inputs + j];
      row[inputs + i] = 1;
      row[form.width] = intercept[i];
      form.log_scale -= std::log(root[i * (outputs + 1)]) + log_two_pi / 2;
    }
    for (std::size_t column = 0; column <= form.width; ++column)
      kernel::forward_substitute(root.data(), outputs, outputs, &form.values[column], form.width + 1);
    return form;
  }

 private:
  [[nodiscard]] std::vector<double> root_of_variance(std::string_view owner) const {
    const std::size_t size = intercept.size();
    std::vector<double> root(variance.values().begin(), variance.values().end());
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const double scale = std::sqrt(root[i * (size + 1)]) * std::sqrt(root[j * (size + 1)]);
        if (std::abs(root[i * size + j] - root[j * size + i]) > 1e-8 * scale)
          detail::fail<InvalidModel>(
              {"the variance of ", owner, " is not symmetric in row ", i, ", column ", j});
      }
    }
    const std::size_t failed = kernel::cholesky(root.data(), size, size);
    if (failed < size && size == 1)
      detail::fail<InvalidModel>({"the variance of ", owner, " is ", root[0], "; it must be positive"});
    if (failed < size)
      detail::fail<InvalidModel>({"the variance of ", owner,
                                  " is singular or not positive definite, from coordinate ", failed, " on"});
    return root;
  }
};

}  // namespace sepset
