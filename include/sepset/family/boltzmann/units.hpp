#pragma once

#include <cmath>
#include <string_view>
#include <type_traits>

#include "sepset/core/random.hpp"
#include "sepset/kernel/dense/semidefinite.hpp"

// What the machines over binary units share.
namespace sepset::boltzmann {

template <std::floating_point T>
[[nodiscard]] T logistic(T input) noexcept {
  return 1 / (1 + std::exp(-input));
}

template <std::floating_point T>
[[nodiscard]] T coin(T probability, RandomStream& random) noexcept {
  return random.uniform() < probability ? 1 : 0;
}

/// The rows as columns. Throws `InvalidArgument` unless each has so many values from 0 to 1 or, if it
/// `must_be_binary`, only those two.
template <typename Matrix>
[[nodiscard]] Matrix columns_of(const Matrix& rows, Eigen::Index visible, bool must_be_binary = false) {
  if (rows.cols() != visible)
    detail::fail<InvalidArgument>(
        {"the rows have ", rows.cols(), " columns, and the machine ", visible, " visible units"});
  for (Eigen::Index i = 0; i < rows.size(); ++i) {
    if (!(must_be_binary ? rows(i) == 0 || rows(i) == 1 : rows(i) >= 0 && rows(i) <= 1))
      detail::fail<InvalidArgument>({"row ", i % rows.rows(), ", column ", i / rows.rows(), " holds ", rows(i),
                                     must_be_binary ? ", not 0 or 1" : ", not a number from 0 to 1"});
  }
  return rows.transpose();
}

/// Binary units, the visible ones first. A state holds a number for each.
template <kernel::PackedReal T>
class Units {
 public:
  /// The number type.
  using Scalar = T;
  /// For weights, and for data with a row for each case.
  using Matrix = RealMatrix<T>;
  /// A number for each unit.
  using Vector = RealVector<T>;

  /// The number of units.
  [[nodiscard]] Eigen::Index size() const noexcept { return biases_.size(); }
  /// The number of units that data sets.
  [[nodiscard]] Eigen::Index visible_count() const noexcept { return visible_; }
  /// The number of the others.
  [[nodiscard]] Eigen::Index hidden_count() const noexcept { return size() - visible_; }
  /// Entry (i, j) joins unit `size() - rows + i` to unit j.
  [[nodiscard]] const Matrix& weights() const noexcept { return weights_; }
  /// One for each unit.
  [[nodiscard]] const Vector& biases() const noexcept { return biases_; }

  /// For learners.
  [[nodiscard]] T* unchecked_weights() noexcept { return weights_.data(); }
  /// For learners.
  [[nodiscard]] T* unchecked_biases() noexcept { return biases_.data(); }

 protected:
  Units(Matrix weights, Vector biases, Eigen::Index visible)
      : weights_(std::move(weights)), biases_(std::move(biases)), visible_(visible) {
    if (visible < 1 || visible > size())
      detail::fail<InvalidModel>({"a machine of ", size(), " units cannot have ", visible, " visible ones"});
    dense::require_finite<InvalidModel>(weights_, "weights");
    dense::require_finite<InvalidModel>(biases_, "biases");
  }

  /// Small ones, which tell the hidden units apart.
  static Matrix random_weights(Index rows, Index columns, bool is_symmetric, std::uint64_t seed) {
    Matrix weights = Matrix::Zero(rows, columns);
    RandomStream random{seed};
    for (Index j = 0; j < columns; ++j) {
      for (Index i = is_symmetric ? j + 1 : 0; i < rows; ++i) {
        weights(i, j) = static_cast<T>(0.05 * random.normal());
        if (is_symmetric) weights(j, i) = weights(i, j);
      }
    }
    return weights;
  }

 private:
  Matrix weights_;
  Vector biases_;
  Eigen::Index visible_;
};

}  // namespace sepset::boltzmann
