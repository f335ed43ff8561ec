#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "sepset/kernel/dense/product.hpp"
#include "sepset/kernel/dense/semidefinite.hpp"

namespace sepset::kalman {

/// One of the model's three equations, target = weights [x; 1] + noise, and its M-step.
///
/// The moments are those of the residual under the present weights, so that large means cost no digits.
template <std::same_as<double> T>
struct Regression {
  using Matrix = RealMatrix<T>;
  using Size = Eigen::Index;

  /// The sum of E[u u'] for u = [residual; x; 1].
  Matrix moments;
  Size targets;

  Regression(Size target_size, Size inputs)
      : moments(Matrix::Zero(target_size + inputs + 1, target_size + inputs + 1)), targets(target_size) {}

  [[nodiscard]] Size size() const noexcept { return moments.rows(); }
  [[nodiscard]] double count() const noexcept { return moments(size() - 1, size() - 1); }

  void add_mean(const T* u) noexcept {
    for (Size j = 0; j < size(); ++j) kernel::DenseLoops<T>::add_scaled(&moments(0, j), u, u[j], size());
  }

  /// moments += map covariance map'
  void add_mapped(const Matrix& map, const Matrix& covariance) {
    moments += dense::product(dense::product(map, covariance), map.transpose());
  }

  /// Adds a part whose residuals are known only where `is_seen`. The others follow from those by `noise`.
  void add_incomplete(const Regression& part, const std::vector<bool>& is_seen, const Matrix& noise) {
    const auto seen = [&](Size i) { return is_seen[static_cast<std::size_t>(i)]; };
    Matrix factors = noise;
    Matrix slopes = noise;
    for (Size i = 0; i < factors.size(); ++i)
      factors(i) = seen(i % targets) && seen(i / targets) ? noise(i) : 0;
    dense::factorise(factors.data(), targets);
    Matrix map = Matrix::Identity(size(), size());
    for (Size i = 0; i < targets; ++i) {
      if (seen(i)) continue;
      dense::solve(factors.data(), &slopes(0, i), targets);
      for (Size j = 0; j < targets; ++j) {
        map(i, j) = slopes(j, i);
        if (!seen(j))
          moments(i, j) +=
              part.count() * (noise(i, j) - kernel::DenseLoops<T>::dot(&slopes(0, i), &noise(0, j), targets));
      }
    }
    add_mapped(map, part.moments);
  }

  /// Returns the best change of the weights, a column for each target, and leaves the residual's moments after
  /// it.
  [[nodiscard]] Matrix improve(bool moves_slopes, bool moves_offset) {
    const Size inputs = size() - targets;
    const auto moves = [&](Size i) { return i + 1 == inputs ? moves_offset : moves_slopes; };
    Matrix factors(inputs, inputs);
    Matrix change(inputs, targets);
    for (Size i = 0; i < inputs; ++i) {
      for (Size j = 0; j < inputs; ++j)
        factors(i, j) = moves(i) && moves(j) ? moments(targets + i, targets + j) : 0;
      for (Size j = 0; j < targets; ++j) change(i, j) = moments(targets + i, j);
    }
    dense::factorise(factors.data(), inputs);
    for (Size j = 0; j < targets; ++j) {
      dense::solve(factors.data(), &change(0, j), inputs);
      for (Size i = 0; i < targets; ++i)
        moments(i, j) -= kernel::DenseLoops<T>::dot(&change(0, j), &moments(targets, i), inputs);
    }
    return change;
  }

  /// The residual's covariance, with the rank of `start`: EM keeps that, but rounding would not, and constant
  /// data would drive a variance to zero. `epsilon` is that of the model's number type.
  [[nodiscard]] Matrix noise(Matrix start, bool is_diagonal, double epsilon) const {
    Matrix factors(targets, targets);
    for (Size j = 0; j < targets; ++j) {
      for (Size i = 0; i < targets; ++i) {
        const bool is_free = start(i, i) > 0 && start(j, j) > 0 && (i == j || !is_diagonal);
        factors(i, j) = is_free ? moments(i, j) / count() : 0;
        if (i != j && is_diagonal) start(i, j) = 0;
      }
    }
    dense::factorise(start.data(), targets);
    dense::factorise(factors.data(), targets);
    Matrix scaled = factors;
    for (Size j = 0; j < targets; ++j) {
      const double floor = std::max(1e-20 * start(j, j), 1024 * epsilon * moments(j, j) / count());
      const double variance = start(j, j) > 0 ? std::max(factors(j, j), floor) : 0;
      factors(j, j) = 1;
      for (Size i = 0; i < targets; ++i) scaled(i, j) = factors(i, j) * variance;
    }
    Matrix covariance = dense::product(scaled, factors.transpose());
    for (Size j = 0; j < targets; ++j) {
      for (Size i = 0; i < j; ++i) covariance(i, j) = covariance(j, i);
    }
    return covariance;
  }
};

}  // namespace sepset::kalman
