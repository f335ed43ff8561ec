#pragma once

#include <algorithm>
#include <concepts>

#include "sepset/kernel/pack.hpp"

// Loops over short dense vectors and small matrices. Eigen's products cost seconds of compile time each, and at
// these sizes spend their time packing.
namespace sepset::kernel {
inline namespace SEPSET_ISA {

template <typename T>
concept PackedReal = std::same_as<T, float> || std::same_as<T, double>;

template <PackedReal T>
struct DenseLoops {
  using P = Pack<SumProduct, T>;
  using Size = Eigen::Index;
  static constexpr auto width = static_cast<Size>(P::width);

  SEPSET_INLINE static T dot(const T* a, const T* b, Size size) noexcept {
    Size i = 0;
    T sum = 0;
    if (size >= width) {
      auto even = P::broadcast(0);
      auto odd = even;
      for (; i + 2 * width <= size; i += 2 * width) {
        even = P::multiply_add(P::load(a + i), P::load(b + i), even);
        odd = P::multiply_add(P::load(a + i + width), P::load(b + i + width), odd);
      }
      for (; i + width <= size; i += width) even = P::multiply_add(P::load(a + i), P::load(b + i), even);
      sum = P::add_lanes(P::add(even, odd));
    }
    for (; i < size; ++i) sum += a[i] * b[i];
    return sum;
  }

  /// out += scale * a
  SEPSET_INLINE static void add_scaled(T* out, const T* a, T scale, Size size) noexcept {
    Size i = 0;
    for (const auto factor = P::broadcast(scale); i + width <= size; i += width)
      P::store(out + i, P::multiply_add(P::load(a + i), factor, P::load(out + i)));
    for (; i < size; ++i) out[i] += scale * a[i];
  }

  /// A matrix whose entry (i, j) is at `data[i * down + j * across]`.
  struct Strided {
    const T* data;
    Size down;
    Size across;
  };

  /// out = a * b, where `out` has `rows` contiguous rows, and `a` has columns that are `stride` apart.
  template <Size Limit = 8>
  SEPSET_INLINE static void multiply(T* out, const T* a, Size stride, Strided b, Size rows, Size inner,
                                     Size columns) noexcept {
    using Q = Pack<SumProduct, T, Limit>;
    constexpr auto lanes = static_cast<Size>(Q::width);
    if (rows >= lanes) {
      Size j = 0;
      for (; columns >= 4 && j + 1 < columns; j += 4) {
        const Size at = std::min(j, columns - 4);
        panel<Q, 4>(out + at * rows, a, stride, {b.data + at * b.across, b.down, b.across}, rows, inner);
      }
      for (; j < columns; ++j)
        panel<Q, 1>(out + j * rows, a, stride, {b.data + j * b.across, b.down, b.across}, rows, inner);
    } else if constexpr (lanes * sizeof(T) > 16) {
      multiply<lanes / 2>(out, a, stride, b, rows, inner, columns);
    } else {
      for (Size j = 0; j < columns; ++j) {
        for (Size i = 0; i < rows; ++i) {
          T sum = 0;
          for (Size k = 0; k < inner; ++k) sum += a[i + k * stride] * b.data[k * b.down + j * b.across];
          out[i + j * rows] = sum;
        }
      }
    }
  }

  /// The same out of line, for sizes that are not constants.
  SEPSET_NOINLINE static void multiply_any(T* out, const T* a, Size stride, Strided b, Size rows, Size inner,
                                           Size columns) noexcept {
    multiply(out, a, stride, b, rows, inner, columns);
  }

 private:
  /// The last tile overlaps the one before, so no size needs a scalar tail.
  template <typename Q, Size Columns>
  SEPSET_INLINE static void panel(T* out, const T* a, Size stride, Strided b, Size rows, Size inner) noexcept {
    constexpr auto lanes = static_cast<Size>(Q::width);
    for (Size i = 0; i < rows; i += 2 * lanes) {
      const Size upper = std::min(i, rows - lanes);
      const Size lower = std::min(i + lanes, rows - lanes);
      typename Q::Type sums[2][Columns];
      SEPSET_UNROLL
      for (Size j = 0; j < Columns; ++j) sums[0][j] = sums[1][j] = Q::broadcast(0);
      for (Size k = 0; k < inner; ++k) {
        const auto first = Q::load(a + upper + k * stride);
        const auto second = Q::load(a + lower + k * stride);
        SEPSET_UNROLL
        for (Size j = 0; j < Columns; ++j) {
          const auto factor = Q::broadcast(b.data[k * b.down + j * b.across]);
          sums[0][j] = Q::multiply_add(first, factor, sums[0][j]);
          sums[1][j] = Q::multiply_add(second, factor, sums[1][j]);
        }
      }
      SEPSET_UNROLL
      for (Size j = 0; j < Columns; ++j) {
        Q::store(out + upper + j * rows, sums[0][j]);
        Q::store(out + lower + j * rows, sums[1][j]);
      }
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
