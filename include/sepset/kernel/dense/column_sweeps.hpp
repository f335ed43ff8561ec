#pragma once

#include <algorithm>

#include "sepset/kernel/dense/loops.hpp"

namespace sepset::kernel {
inline namespace SEPSET_ISA {

/// Passes over a matrix that is stored by columns, whose `height` is whole packs `P`. Each lane is a row, so no
/// sum crosses lanes.
template <PackedReal T, typename P>
struct ColumnSweeps {
  using Size = Eigen::Index;

  T* matrix;
  Size height;
  Size columns;

  /// Weighted Gram-Schmidt, from a row that starts a pack: row i loses `shares[i]` times the pivot, and then
  /// `products[i]` is its product with `next`.
  SEPSET_INLINE void project(Size first, const T* shares, const T* pivot, const T* next,
                             T* products) const noexcept {
    for_tiles(first, Projection{shares, pivot, next, products});
  }

  /// Bierman's update of a matrix that is zero above its diagonal. From the last column to the first, each
  /// gains its slope times `sum`, which then gains the old column times its weight.
  SEPSET_INLINE void update(const T* slopes, const T* weights, T* sum) const noexcept {
    for_tiles(0, Update{slopes, weights, sum});
  }

 private:
  using Type = typename P::Type;
  static constexpr auto lanes = static_cast<Size>(P::width);

  struct Projection {
    const T* shares;
    const T* pivot;
    const T* next;
    T* products;
  };
  struct Update {
    const T* slopes;
    const T* weights;
    T* sum;
  };

  template <Size Packs>
  SEPSET_INLINE void tile(Size row, Projection job) const noexcept {
    const auto [shares, pivot, next, products] = job;
    Type lost[Packs];
    Type sums[Packs];
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) {
      lost[i] = P::multiply(P::load(shares + row + i * lanes), P::broadcast(-1));
      sums[i] = P::broadcast(0);
    }
    T* at = matrix + row;
    for (Size j = 0, end = columns, stride = height; j < end; ++j, at += stride) {
      const Type entry = P::broadcast(pivot[j]);
      const Type factor = P::broadcast(next[j]);
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) {
        const Type rest = P::multiply_add(lost[i], entry, P::load(at + i * lanes));
        P::store(at + i * lanes, rest);
        sums[i] = P::multiply_add(rest, factor, sums[i]);
      }
    }
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) P::store(products + row + i * lanes, sums[i]);
  }

  template <Size Packs>
  SEPSET_INLINE void tile(Size row, Update job) const noexcept {
    const auto [slopes, weights, sum] = job;
    Type sums[Packs];
    SEPSET_UNROLL
    for (Type& own : sums) own = P::broadcast(0);
    T* const top = matrix + row;
    for (Size j = std::min(columns, row + Packs * lanes), stride = height; j-- > 0;) {
      const Type slope = P::broadcast(slopes[j]);
      const Type weight = P::broadcast(weights[j]);
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) {
        const Type column = P::load(top + j * stride + i * lanes);
        P::store(top + j * stride + i * lanes, P::multiply_add(slope, sums[i], column));
        sums[i] = P::multiply_add(weight, column, sums[i]);
      }
    }
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) P::store(sum + row + i * lanes, sums[i]);
  }

  template <typename Job>
  SEPSET_INLINE void for_tiles(Size row, Job job) const noexcept {
    for (; row + 4 * lanes <= height; row += 4 * lanes) tile<4>(row, job);
    if (height - row == 3 * lanes) tile<3>(row, job);
    if (height - row == 2 * lanes) tile<2>(row, job);
    if (height - row == lanes) tile<1>(row, job);
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
