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

  /// out = scale * a, where they do not overlap.
  SEPSET_INLINE static void set_scaled(T* out, const T* a, T scale, Size size) noexcept {
    for (Size i = 0; i < size && size < width; ++i) out[i] = scale * a[i];
    for (Size i = 0; i < size && size >= width; i += width) {
      const Size at = std::min(i, size - width);
      P::store(out + at, P::multiply(P::load(a + at), P::broadcast(scale)));
    }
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
  /// Taller tiles need fewer loads, where there are registers for them.
  template <typename Q, Size Columns>
  SEPSET_INLINE static void panel(T* out, const T* a, Size stride, Strided b, Size rows, Size inner) noexcept {
    constexpr auto lanes = static_cast<Size>(Q::width);
    Size i = 0;
    if constexpr (Q::width == P::width && (Columns == 1 || sizeof(typename Q::Type) == 64)) {
      for (; rows - i > 3 * lanes; i += 4 * lanes) tile<Q, 4, Columns>(out, a, stride, b, i, rows, inner);
    }
    for (; i < rows; i += 2 * lanes) tile<Q, 2, Columns>(out, a, stride, b, i, rows, inner);
  }

  /// The last packs overlap those before, so no size needs a scalar tail.
  template <typename Q, Size Packs, Size Columns>
  SEPSET_INLINE static void tile(T* out, const T* a, Size stride, Strided b, Size first, Size rows,
                                 Size inner) noexcept {
    constexpr auto lanes = static_cast<Size>(Q::width);
    Size starts[Packs];
    typename Q::Type sums[Packs][Columns];
    SEPSET_UNROLL
    for (Size i = 0; i < Packs; ++i) {
      starts[i] = std::min(first + i * lanes, rows - lanes);
      SEPSET_UNROLL
      for (Size j = 0; j < Columns; ++j) sums[i][j] = Q::broadcast(0);
    }
    for (Size k = 0; k < inner; ++k) {
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) {
        const auto pack = Q::load(a + starts[i] + k * stride);
        SEPSET_UNROLL
        for (Size j = 0; j < Columns; ++j)
          sums[i][j] = Q::multiply_add(pack, Q::broadcast(b.data[k * b.down + j * b.across]), sums[i][j]);
      }
    }
    SEPSET_UNROLL
    for (Size j = 0; j < Columns; ++j) {
      SEPSET_UNROLL
      for (Size i = 0; i < Packs; ++i) Q::store(out + starts[i] + j * rows, sums[i][j]);
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
