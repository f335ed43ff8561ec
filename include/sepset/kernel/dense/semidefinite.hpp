#pragma once

#include <cmath>
#include <limits>
#include <string_view>

#include "sepset/core/matrix.hpp"
#include "sepset/kernel/dense/loops.hpp"

// Checks and factors of covariance matrices, which may be singular and span many scales.
namespace sepset::dense {

/// Throws `Kind` at the first entry that is infinite or NaN.
template <std::derived_from<Error> Kind, typename Matrix>
void require_finite(const Matrix& matrix, std::string_view name) {
  for (Eigen::Index j = 0; j < matrix.cols() && matrix.rows() > 0; ++j) {
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      if (!std::isfinite(matrix(i, j)))
        detail::fail<Kind>({name, " holds ", matrix(i, j), " at row ", i, ", column ", j});
    }
  }
}

/// Also unless it has this shape.
template <std::derived_from<Error> Kind, typename Matrix>
void require_finite(const Matrix& matrix, std::string_view name, Eigen::Index rows, Eigen::Index columns) {
  if (matrix.rows() != rows || matrix.cols() != columns)
    detail::fail<Kind>(
        {name, " must be ", rows, " by ", columns, ", not ", matrix.rows(), " by ", matrix.cols()});
  require_finite<Kind>(matrix, name);
}

/// Replaces a symmetric matrix by L D L': the unit lower triangle L, with D on its diagonal. A pivot that is
/// not above the rounding of its own diagonal entry becomes zero, with its column. Returns the first such, or
/// the size.
template <kernel::PackedReal T>
SEPSET_NOINLINE Eigen::Index factorise(T* matrix, Eigen::Index size) noexcept {
  Eigen::Index first_zero = size;
  for (Eigen::Index j = 0; j < size; ++j) {
    T* const column = matrix + j * size;
    const T noise = column[j] * static_cast<T>(4 * size) * std::numeric_limits<T>::epsilon();
    for (Eigen::Index k = 0; k < j; ++k) {
      const T* const earlier = matrix + k * size;
      if (earlier[j] != 0)
        kernel::DenseLoops<T>::add_scaled(column + j, earlier + j, -earlier[j] * earlier[k], size - j);
      column[k] = 0;
    }
    if (!(column[j] > std::abs(noise))) {
      column[j] = 0;
      first_zero = std::min(first_zero, j);
    }
    for (Eigen::Index i = j + 1; i < size; ++i) column[i] = column[j] > 0 ? column[i] / column[j] : 0;
  }
  return first_zero;
}

/// x = L^-1 x, for the result of `factorise`.
template <kernel::PackedReal T>
void solve_lower(const T* factors, T* x, Eigen::Index size) noexcept {
  for (Eigen::Index j = 0; j + 1 < size; ++j)
    kernel::DenseLoops<T>::add_scaled(x + j + 1, factors + j * size + j + 1, -x[j], size - j - 1);
}

/// x = (L D L')^-1 x, with zero for the directions that have no variance.
template <kernel::PackedReal T>
SEPSET_NOINLINE void solve(const T* factors, T* x, Eigen::Index size) noexcept {
  solve_lower(factors, x, size);
  for (Eigen::Index j = size; j-- > 0;) {
    const T* const pivot = factors + j * size + j;
    x[j] = *pivot > 0 ? x[j] / *pivot - kernel::DenseLoops<T>::dot(pivot + 1, x + j + 1, size - j - 1) : 0;
  }
}

/// Throws `Kind` unless the matrix has this size, and is symmetric and positive semidefinite but for rounding.
template <std::derived_from<Error> Kind, typename Matrix>
void require_covariance(Matrix matrix, std::string_view name, Eigen::Index size) {
  using T = typename Matrix::Scalar;
  require_finite<Kind>(matrix, name, size, size);
  const T slack = std::sqrt(std::numeric_limits<T>::epsilon());
  for (Eigen::Index j = 0; j < size; ++j) {
    if (matrix(j, j) < 0)
      detail::fail<Kind>({name, " has the negative variance ", matrix(j, j), " at row ", j});
    for (Eigen::Index i = 0; i < j; ++i) {
      const T scale = std::sqrt(matrix(i, i)) * std::sqrt(matrix(j, j));
      if (std::abs(matrix(i, j) - matrix(j, i)) > slack * scale)
        detail::fail<Kind>({name, " is not symmetric at row ", i, ", column ", j});
      if (std::abs(matrix(i, j)) > (1 + slack) * scale)
        detail::fail<Kind>({name, " is not positive semidefinite at row ", i, ", column ", j});
    }
  }
  // Raising the diagonal keeps the rounding of a singular matrix's pivots from growing.
  for (Eigen::Index j = 0; j < size; ++j) matrix(j, j) = matrix(j, j) > 0 ? matrix(j, j) * (1 + slack) : 1;
  if (const Eigen::Index row = factorise(matrix.data(), size); row < size)
    detail::fail<Kind>({name, " is not positive semidefinite in its first ", row + 1, " rows"});
}

}  // namespace sepset::dense
