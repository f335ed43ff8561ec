#pragma once

#include <cmath>
#include <cstddef>

// For matrices of a few rows, stored by rows, where Eigen's decompositions cost more to start, and far more to
// compile, than the arithmetic.
namespace sepset::kernel {

/// One step of Cholesky's method on the upper half of a square matrix: the pivot's row becomes that of R, and
/// the rest its Schur complement. The pivot must be positive.
inline void eliminate_pivot(double* matrix, std::size_t size, std::size_t pivot) noexcept {
  double* const row = matrix + pivot * size;
  const double scale = 1 / std::sqrt(row[pivot]);
  for (std::size_t i = pivot; i < size; ++i) row[i] *= scale;
  for (std::size_t i = pivot + 1; i < size; ++i) {
    for (std::size_t j = i; j < size; ++j) matrix[i * size + j] -= row[i] * row[j];
  }
}

/// Takes the first `pivots` steps. Returns the first pivot that has kept no more than `share` of its size, or
/// else `pivots`.
inline std::size_t cholesky(double* matrix, std::size_t size, std::size_t pivots,
                            double share = 1e-15) noexcept {
  for (std::size_t pivot = 0; pivot < pivots; ++pivot) {
    double lost = 0;
    for (std::size_t above = 0; above < pivot; ++above)
      lost += matrix[above * size + pivot] * matrix[above * size + pivot];
    if (!(matrix[pivot * size + pivot] > share * lost)) return pivot;
    eliminate_pivot(matrix, size, pivot);
  }
  return pivots;
}

/// Solves R x = b for the first `pivots` of `width` entries, given the others. `x` holds b there.
inline void back_substitute(const double* rows, std::size_t stride, std::size_t pivots, std::size_t width,
                            double* x) noexcept {
  for (std::size_t pivot = pivots; pivot-- > 0;) {
    const double* const row = rows + pivot * stride;
    double rest = x[pivot];
    for (std::size_t i = pivot + 1; i < width; ++i) rest -= row[i] * x[i];
    x[pivot] = rest / row[pivot];
  }
}

/// Solves R'x = b in place, for entries of `x` that are `step` apart.
inline void forward_substitute(const double* rows, std::size_t stride, std::size_t size, double* x,
                               std::size_t step = 1) noexcept {
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    const double value = x[pivot * step] /= rows[pivot * stride + pivot];
    for (std::size_t i = pivot + 1; i < size; ++i) x[i * step] -= rows[pivot * stride + i] * value;
  }
}

}  // namespace sepset::kernel
