#pragma once

#include "sepset/kernel/dense/loops.hpp"

namespace sepset::kernel {
inline namespace SEPSET_ISA {

/// One step of weighted Gram-Schmidt: it takes a pivot's direction out of the rows of a matrix. The matrix is
/// stored by columns, whose `height` is whole packs `P`, so each lane is a row and no sum crosses lanes.
template <PackedReal T, typename P>
struct Projection {
  using Size = Eigen::Index;
  static constexpr auto lanes = static_cast<Size>(P::width);

  const T* pivot;
  const T* weighted;  ///< The pivot times the columns' weights.
  T inverse;          ///< -1 over their dot product.
  Size columns;
  Size height;

  /// From this row on, which starts a pack. Writes how much of the pivot each row held.
  SEPSET_INLINE void apply(T* matrix, T* slopes, Size row) const noexcept {
    for (; row + 4 * lanes <= height; row += 4 * lanes) apply_to<4>(matrix + row, slopes + row);
    for (; row + 2 * lanes <= height; row += 2 * lanes) apply_to<2>(matrix + row, slopes + row);
    if (row < height) apply_to<1>(matrix + row, slopes + row);
  }

 private:
  template <Size Packs>
  SEPSET_INLINE void apply_to(T* rows, T* slopes) const noexcept {
    typename P::Type even[Packs];
    typename P::Type odd[Packs];
    const auto add = [&](auto& sums, Size j) {
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i)
        sums[i] = P::multiply_add(P::load(rows + j * height + i * lanes), P::broadcast(weighted[j]), sums[i]);
    };
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) even[i] = odd[i] = P::broadcast(0);
    if (columns % 2 == 1) add(even, 0);
    for (Size j = columns % 2; j < columns; j += 2) {
      add(even, j);
      add(odd, j + 1);
    }
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) {
      even[i] = P::multiply(P::add(even[i], odd[i]), P::broadcast(inverse));
      P::store(slopes + i * lanes, P::multiply(even[i], P::broadcast(-1)));
    }
    for (Size j = 0; j < columns; ++j, rows += height) {
      const auto entry = P::broadcast(pivot[j]);
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i)
        P::store(rows + i * lanes, P::multiply_add(even[i], entry, P::load(rows + i * lanes)));
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
