#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sepset/family/state_space/columns.hpp"
#include "sepset/family/state_space/settling.hpp"
#include "sepset/family/state_space_model.hpp"
#include "sepset/kernel/dense/column_sweeps.hpp"

namespace sepset::kalman {

/// The filter's covariance, as factors: x = mean + L z, where L is a unit lower triangle and the z are
/// independent, with variances D. Thornton's Gram-Schmidt predicts and Bierman's update observes, so no
/// variance is ever a difference, and a singular one needs no special case.
///
/// If it `Smooths`, the previous step's z ride along as further rows below L. They end as
/// z[t-1] = offset + gain z[t] + noise, which is all that the backward pass needs. Unlike the textbook's gain
/// on x, this one cannot amplify rounding.
template <LinearStateSpace Model, bool Smooths>
class Factors {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;
  using Loops = kernel::DenseLoops<T>;
  static constexpr int fixed = Model::states_at_compile_time;
  static constexpr bool is_dynamic = fixed == Eigen::Dynamic;

  static constexpr Size height_for(Size states) noexcept {
    const Size used = Smooths ? 2 * states : states;
    return used <= 4 && !is_dynamic ? 4 : (used + 7) / 8 * 8;
  }
  static constexpr int fixed_width = is_dynamic ? Eigen::Dynamic : 2 * fixed;

 public:
  static constexpr int fixed_height = is_dynamic ? Eigen::Dynamic : static_cast<int>(height_for(fixed));
  /// A column is whole packs of this kind.
  using P = kernel::Pack<SumProduct, T, fixed_height == 4 ? 4 : 8>;
  static constexpr auto lanes = static_cast<Size>(P::width);

  explicit Factors(const Model& model) : n_(model.state_size()), process_(factors_of(model.process_noise)) {
    for (Size j = 0; j < n(); ++j) {
      for (Size i = 0; i < n(); ++i) transition_(i, j) = model.transition(i, j);
    }
  }

  void reset(const typename Model::StateMatrix& covariance) {
    const auto initial = factors_of(covariance);
    factor_.clear();
    for (Size j = 0; j < n(); ++j) {
      for (Size i = j; i < n(); ++i) factor_(i, j) = i == j ? 1 : initial(i, j);
      variances_(j) = initial(j, j);
    }
  }

  [[nodiscard]] Size n() const noexcept { return is_dynamic ? n_ : fixed; }
  [[nodiscard]] Size height() const noexcept { return height_for(n()); }
  /// L, and below it the gain.
  [[nodiscard]] const auto& factor() const noexcept { return factor_; }
  [[nodiscard]] T variance(Size i) const noexcept { return variances_(i); }

  /// Orthogonalises the rows of [transition L, the noise's L] under their variances. Returns false if one
  /// overflows.
  [[nodiscard]] bool predict() noexcept {
    work_.clear();
    multiply<fixed, T>({work_.target(), transition_.view(), factor_.view(), transition_.height(), n(), n(),
                        kernel::Zeros::above});
    for (Size j = 0; j < n(); ++j) {
      if constexpr (Smooths) work_(n() + j, j) = 1;
      Loops::set_scaled(work_.column(n() + j), &process_(0, j), 1, n());
      work_(j, n() + j) = 1;
      weights_(j) = variances_(j);
      weights_(n() + j) = process_(j, j);
    }
    pivots_.clear();
    explained_.clear();
    for (Size k = 0; k < n(); ++k) {
      if (!eliminate(k)) return false;
    }
    if constexpr (Smooths) project(n(), 2 * n(), scratch_.column(0));
    tidy(n() - 1);
    return true;
  }

  /// A row, padded with zeros to whole packs, times a column that is zero above `first`.
  [[nodiscard]] SEPSET_INLINE T loading(const T* row, const T* column, Size first) const noexcept {
    if constexpr (fixed == 1) return *row * *column;
    auto sum = P::broadcast(0);
    for (Size i = first / lanes * lanes; i < n(); i += lanes)
      sum = P::multiply_add(P::load(row + i), P::load(column + i), sum);
    return P::add_lanes(sum);
  }

  /// Takes in row x plus a noise of this variance. Returns the variance of the innovation, and writes the gain
  /// times that.
  SEPSET_INLINE T observe(const T* row, T noise, T* gain) noexcept {
    T* const slopes = pivots_.column(0);
    T* const weighted = weighted_.column(0);
    T total = noise;
    T inverse = total > least ? 1 / total : 0;
    for (Size j = n(); j-- > 0;) {
      T own = loading(row, factor_.column(j), j);
      if (noise == 0 && is_rounding(own, row, j)) own = 0;
      slopes[j] = -own * inverse;
      weighted[j] = variances_(j) * own;
      const T before = std::exchange(total, total + weighted[j] * own);
      if (total <= least) {
        weighted[j] = 0;
        continue;
      }
      inverse = 1 / total;
      variances_(j) *= before * inverse;
    }
    Sweeps{factor_.column(0), height(), n()}.update(slopes, weighted, gain);
    return total <= least ? 0 : total;
  }

  /// After `predict`: the upper half of the covariance of the noise in z[t-1], n by n.
  void write_backward_noise(T* out) noexcept {
    for (Size k = 0; k < 2 * n(); ++k) Loops::set_scaled(scaled_.column(k), &work_(n(), k), weights_(k), n());
    multiply<fixed, T>({{out, 1, n()},
                        scaled_.view(),
                        work_.view(n()).transposed(),
                        n(),
                        2 * n(),
                        n(),
                        kernel::Zeros::none,
                        true});
  }

  /// After each step. `repeats` says that it observed the same components as the one before.
  [[nodiscard]] bool has_settled(bool repeats) noexcept {
    if (!repeats) settling_.restart();
    const auto set_anchor = [&] {
      for (Size j = 0; j < n(); ++j) {
        Loops::set_scaled(anchor_.column(j), factor_.column(j), 1, n());
        anchor_(j, j) = variances_(j);
      }
    };
    return settling_.has_settled(
        n(), [&](T tolerance) { return is_near_anchor(tolerance); }, set_anchor);
  }

 private:
  using Sweeps = kernel::ColumnSweeps<T, P>;
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  /// Smaller variances are zero, so that their inverses cannot overflow.
  static constexpr T least = std::numeric_limits<T>::min() / epsilon;

  /// Takes the pivot before out of the rows from k on, and writes their products with `weighted_`.
  SEPSET_INLINE void project(Size k, Size columns, T* products) noexcept {
    Sweeps{work_.column(0), height(), columns}.project(
        k / lanes * lanes, factor_.column(std::max<Size>(k - 1, 0)), pivots_.column((k + 1) % 2),
        weighted_.column(0), products);
  }

  /// Makes row k the pivot, and finds how much of it each later row holds. They lose that in the next pass, so
  /// each pivot costs one. The noise's columns after the kth are still zero in this row.
  SEPSET_INLINE bool eliminate(Size k) noexcept {
    const Size columns = n() + k + 1;
    const T share = k > 0 ? factor_(k, k - 1) : 0;
    const T* const before = pivots_.column((k + 1) % 2);
    T* const pivot = pivots_.column(k % 2);
    for (Size j = 0; j < columns; ++j)
      weighted_(j) = weights_(j) * (pivot[j] = work_(k, j) - share * before[j]);
    project(k, columns, scratch_.column(0));
    const T variance = scratch_(k);
    // What is left of a row that the earlier ones explain is rounding.
    const bool is_zero = variance <= std::max(least, 64 * epsilon * epsilon * explained_(k));
    variances_(k) = is_zero ? 0 : variance;
    const auto inverse = P::broadcast(is_zero ? 0 : 1 / variance);
    for (Size i = k / lanes * lanes; i < height(); i += lanes) {
      const auto products = P::load(&scratch_(i));
      const auto slopes = P::multiply(products, inverse);
      P::store(&factor_(i, k), slopes);
      P::store(&explained_(i), P::multiply_add(slopes, products, P::load(&explained_(i))));
    }
    if (k > 0) tidy(k - 1);
    return std::isfinite(variance);
  }

  /// The lanes down to the diagonal held rows that were done.
  SEPSET_INLINE void tidy(Size k) noexcept {
    for (Size i = k / lanes * lanes; i <= k; ++i) factor_(i, k) = i == k ? 1 : 0;
  }

  /// Without noise, rounding must not pass for information.
  [[nodiscard]] bool is_rounding(T product, const T* row, Size j) const noexcept {
    T size = 0;
    for (Size i = j; i < n(); ++i) size += std::abs(factor_(i, j) * row[i]);
    return std::abs(product) <= 16 * epsilon * size;
  }

  [[nodiscard]] bool is_near_anchor(T tolerance) const noexcept {
    for (Size j = 0; j < n(); ++j) {
      if (!(std::abs(variances_(j) - anchor_(j, j)) <= tolerance * variances_(j))) return false;
      for (Size i = j + 1; i < n(); ++i) {
        const T change = factor_(i, j) - anchor_(i, j);
        const T scale = variances_(i) + factor_(i, j) * factor_(i, j) * variances_(j);
        if (change * change * variances_(j) > tolerance * tolerance * scale) return false;
      }
    }
    return true;
  }

  Size n_;
  typename Model::StateMatrix process_;  // Factorised.
  Columns<T, fixed, fixed> transition_{padded_height<fixed>(n_), n_};
  Columns<T, fixed_height, fixed> factor_{height(), n_};
  Columns<T, fixed, 1> variances_{n_, 1};
  Columns<T, fixed_height, fixed_width> work_{height(), 2 * n_};
  Columns<T, fixed, fixed_width> scaled_{padded_height<fixed>(n_), Smooths ? 2 * n_ : 0};
  Columns<T, fixed_width, 1> weights_{2 * n_, 1}, weighted_{2 * n_, 1};
  Columns<T, fixed_width, 2> pivots_{2 * n_, 2};  // The present one and the one before, in turns.
  Columns<T, fixed_height, 1> scratch_{height(), 1}, explained_{height(), 1};
  Columns<T, fixed, fixed> anchor_{n_, n_};  // L, with D on its diagonal.
  Settling<T> settling_;
};

}  // namespace sepset::kalman
