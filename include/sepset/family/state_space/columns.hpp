#pragma once

#include <algorithm>
#include <array>
#include <type_traits>

#include "sepset/kernel/dense/product.hpp"
#include "sepset/kernel/rows.hpp"

namespace sepset::kalman {

/// A matrix by columns that starts as zeros. At fixed sizes it is off the heap. Otherwise it starts a cache
/// line, which Eigen's storage cannot promise whatever the compiler's flags.
template <kernel::PackedReal T, int Height, int Width>
class Columns {
  using Size = Eigen::Index;
  static constexpr bool is_fixed = Height != Eigen::Dynamic && Width != Eigen::Dynamic;

 public:
  Columns(Size height, Size width) : height_(height) {
    if constexpr (!is_fixed) values_.resize(static_cast<std::size_t>(height * width));
  }

  [[nodiscard]] Size height() const noexcept { return Height == Eigen::Dynamic ? height_ : Height; }
  [[nodiscard]] T* column(Size j) noexcept { return values_.data() + j * height(); }
  [[nodiscard]] const T* column(Size j) const noexcept { return values_.data() + j * height(); }
  [[nodiscard]] T& operator()(Size i, Size j = 0) noexcept { return column(j)[i]; }
  [[nodiscard]] const T& operator()(Size i, Size j = 0) const noexcept { return column(j)[i]; }

  /// As a factor of a product, from this row on.
  [[nodiscard]] kernel::Strided<const T> view(Size row = 0) const noexcept {
    return {column(0) + row, 1, height()};
  }
  /// As its result.
  [[nodiscard]] kernel::Strided<T> target() noexcept { return {column(0), 1, height()}; }

  void clear() noexcept { std::fill(values_.begin(), values_.end(), T{0}); }

 private:
  std::conditional_t<is_fixed, std::array<T, static_cast<std::size_t>(is_fixed ? Height* Width : 1)>,
                     kernel::Rows<T>>
      values_{};
  Size height_;
};

/// The height of a column of states. At dynamic sizes it is whole packs.
template <int States>
[[nodiscard]] constexpr Eigen::Index padded_height(Eigen::Index states) noexcept {
  return States != Eigen::Dynamic ? States : states < 5 ? states : (states + 7) / 8 * 8;
}

/// A product of matrices over the states, which is unrolled if they are few and fixed.
template <int States, kernel::PackedReal T>
SEPSET_INLINE void multiply(const kernel::Product<T>& product) noexcept {
  dense::multiply<States == Eigen::Dynamic ? States : States * States>(product);
}

}  // namespace sepset::kalman
