#pragma once

#include <algorithm>
#include <cstdint>

#include "sepset/core/matrix.hpp"
#include "sepset/kernel/dense/loops.hpp"

// Products of small matrices. Eigen's cost seconds of compile time each, and at these sizes spend their time
// packing.
namespace sepset::kernel {

/// A matrix whose entry (i, j) is at `data[i * down + j * across]`.
template <std::floating_point T>
struct Strided {
  T* data;
  Eigen::Index down;
  Eigen::Index across;

  [[nodiscard]] Strided transposed() const noexcept { return {data, across, down}; }
};

/// Where a square matrix is zero, seen from its diagonal.
enum class Zeros : std::uint8_t { none, above, below };

/// out = a b. The columns of `out` and `a` are contiguous.
template <PackedReal T>
struct Product {
  Strided<T> out;
  Strided<const T> a;
  Strided<const T> b;
  Eigen::Index rows;
  Eigen::Index inner;
  Eigen::Index columns;
  Zeros zeros = Zeros::none;  ///< Of b.
  bool is_symmetric = false;  ///< Then what `out` holds below its diagonal is unspecified.
};

inline namespace SEPSET_ISA {

/// Computes a `Product` in panels of a few columns.
template <PackedReal T>
struct Panels {
  using Size = Eigen::Index;

  template <Size Limit = 8>
  SEPSET_INLINE static void multiply(const Product<T>& job) noexcept {
    using P = Pack<SumProduct, T, Limit>;
    constexpr auto lanes = static_cast<Size>(P::width);
    if (job.rows >= lanes) {
      Size j = 0;
      for (; job.columns >= 4 && j + 1 < job.columns; j += 4) panel<P, 4>(job, std::min(j, job.columns - 4));
      for (; j < job.columns; ++j) panel<P, 1>(job, j);
    } else if constexpr (lanes * sizeof(T) > 16) {
      multiply<lanes / 2>(job);
    } else {
      for (Size j = 0; j < job.columns; ++j) {
        for (Size i = 0; i < job.rows; ++i) {
          T sum = 0;
          for (Size k = 0; k < job.inner; ++k)
            sum += job.a.data[i + k * job.a.across] * job.b.data[k * job.b.down + j * job.b.across];
          job.out.data[i + j * job.out.across] = sum;
        }
      }
    }
  }

  /// The same out of line, for sizes that are not constants.
  SEPSET_NOINLINE static void multiply_any(const Product<T>& job) noexcept { multiply(job); }

 private:
  /// Taller tiles need fewer loads, where there are registers for them.
  template <typename P, Size Columns>
  SEPSET_INLINE static void panel(Product<T> job, Size column) noexcept {
    constexpr auto lanes = static_cast<Size>(P::width);
    const Size skipped = job.zeros == Zeros::above ? column : 0;
    job.inner = (job.zeros == Zeros::below ? column + Columns : job.inner) - skipped;
    job.out.data += column * job.out.across;
    job.a.data += skipped * job.a.across;
    job.b.data += skipped * job.b.down + column * job.b.across;
    const Size end = job.is_symmetric ? column + Columns : job.rows;
    Size i = 0;
    if constexpr (P::width == Pack<SumProduct, T>::width && (Columns == 1 || sizeof(typename P::Type) == 64)) {
      for (; end - i > 2 * lanes; i += 4 * lanes) tile<P, 4, Columns>(job, i);
    }
    for (; i < end; i += 2 * lanes) tile<P, 2, Columns>(job, i);
  }

  /// The last packs overlap those before, so no size needs a scalar tail.
  template <typename P, Size Packs, Size Columns>
  SEPSET_INLINE static void tile(const Product<T>& job, Size first) noexcept {
    constexpr auto lanes = static_cast<Size>(P::width);
    Size starts[Packs];
    typename P::Type sums[Packs][Columns];
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) {
      starts[i] = std::min(first + i * lanes, job.rows - lanes);
      SEPSET_UNROLL
      for (Size j = 0; j < Columns; ++j) sums[i][j] = P::broadcast(0);
    }
    for (Size k = 0; k < job.inner; ++k) {
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) {
        const auto pack = P::load(job.a.data + starts[i] + k * job.a.across);
        SEPSET_UNROLL
        for (Size j = 0; j < Columns; ++j)
          sums[i][j] =
              P::multiply_add(pack, P::broadcast(job.b.data[k * job.b.down + j * job.b.across]), sums[i][j]);
      }
    }
    SEPSET_UNROLL
    for (Size j = 0; j < Columns; ++j) {
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) P::store(job.out.data + starts[i] + j * job.out.across, sums[i][j]);
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel

namespace sepset::dense {

/// It is unrolled if `a` has a fixed, small number of `Entries`.
template <int Entries = Eigen::Dynamic, kernel::PackedReal T>
SEPSET_INLINE void multiply(const kernel::Product<T>& product) noexcept {
  if constexpr (Entries != Eigen::Dynamic && Entries <= 64) {
    kernel::Panels<T>::multiply(product);
  } else {
    kernel::Panels<T>::multiply_any(product);
  }
}

/// out = a * b for Eigen's matrices, without allocating. `b` may be a transpose.
template <typename Out, typename A, typename B>
SEPSET_INLINE void multiply_into(Out& out, const A& a, const B& b) noexcept {
  multiply<A::SizeAtCompileTime, typename A::Scalar>({{out.data(), 1, a.rows()},
                                                      {a.data(), 1, a.rows()},
                                                      {b.data(), b.rowStride(), b.colStride()},
                                                      a.rows(),
                                                      a.cols(),
                                                      b.cols()});
}

/// a * b, where `b` may be a transpose.
template <typename T, typename B>
[[nodiscard]] RealMatrix<T> product(const RealMatrix<T>& a, const B& b) {
  RealMatrix<T> out(a.rows(), b.cols());
  multiply_into(out, a, b);
  return out;
}

}  // namespace sepset::dense
