#pragma once

#include <cmath>
#include <cstddef>

#include "sepset/kernel/pack.hpp"

// Square upper triangles R, stored by rows, that stand for the matrix R'R.
namespace sepset::kernel {
inline namespace SEPSET_ISA {

/// Adds row'row to R'R by plane rotations, which stay accurate however the rows' scales differ. The row is
/// used up. R's diagonal stays positive, but for rows of R that are all zero.
template <typename = void>
void absorb_row(double* triangle, std::size_t size, double* row, std::size_t first = 0) noexcept {
  using P = Pack<SumProduct, double, 4>;
  for (std::size_t pivot = first; pivot < size; ++pivot) {
    if (row[pivot] == 0) continue;
    double* const kept = triangle + pivot * size;
    if (kept[pivot] == 0) {
      const double sign = std::copysign(1.0, row[pivot]);
      for (std::size_t i = pivot; i < size; ++i) kept[i] = sign * row[i];
      return;
    }
    double length = std::sqrt(kept[pivot] * kept[pivot] + row[pivot] * row[pivot]);
    if (!(length > 1e-150 && length < 1e150)) length = std::hypot(kept[pivot], row[pivot]);
    const double cosine = kept[pivot] / length;
    const double sine = row[pivot] / length;
    kept[pivot] = length;
    std::size_t i = pivot + 1;
    for (; size - i >= 8; i += P::width) {
      const auto a = P::load(kept + i);
      const auto b = P::load(row + i);
      P::store(kept + i, P::multiply_add(P::broadcast(cosine), a, P::multiply(P::broadcast(sine), b)));
      P::store(row + i, P::multiply_add(P::broadcast(-sine), a, P::multiply(P::broadcast(cosine), b)));
    }
    for (; i < size; ++i) {
      const double a = kept[i];
      kept[i] = cosine * a + sine * row[i];
      row[i] = cosine * row[i] - sine * a;
    }
  }
}

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
