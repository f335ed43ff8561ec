#pragma once

#include <algorithm>
#include <concepts>

#include "sepset/kernel/pack.hpp"

// Loops over dense vectors of any length. Those of `rows.hpp` are for padded ones.
namespace sepset::kernel {
inline namespace SEPSET_ISA {

/// The number types that have SIMD packs.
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

  /// out = keep a + scale b, and returns out . other. Its arguments may be the same.
  static T blend(T* out, T keep, const T* a, T scale, const T* b, const T* other, Size size) noexcept {
    auto total = P::broadcast(0);
    Size i = 0;
    for (; i + width <= size; i += width) {
      const auto value =
          P::multiply_add(P::broadcast(scale), P::load(b + i), P::multiply(P::broadcast(keep), P::load(a + i)));
      P::store(out + i, value);
      total = P::multiply_add(value, P::load(other + i), total);
    }
    T product = P::add_lanes(total);
    for (; i < size; ++i) {
      out[i] = keep * a[i] + scale * b[i];
      product += out[i] * other[i];
    }
    return product;
  }

  /// out = scale * a, where they do not overlap.
  SEPSET_INLINE static void set_scaled(T* out, const T* a, T scale, Size size) noexcept {
    for (Size i = 0; i < size && size < width; ++i) out[i] = scale * a[i];
    for (Size i = 0; i < size && size >= width; i += width) {
      const Size at = std::min(i, size - width);
      P::store(out + at, P::multiply(P::load(a + at), P::broadcast(scale)));
    }
  }
};

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
