#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "sepset/family/state_space_model.hpp"
#include "sepset/kernel/dense/projection.hpp"

namespace sepset::kalman {

/// The filter's step, on factors: x = mean + L z, where L is a unit lower triangle and the z are independent,
/// with variances D. Thornton's Gram-Schmidt predicts and Bierman's update observes, so no variance is ever a
/// difference, and a singular one needs no special case.
///
/// If it `Smooths`, the previous step's z ride along as further rows below L. They end as
/// z[t-1] = offset + gain z[t] + noise, which is all that the backward pass needs. Unlike the textbook's gain
/// on x, this one cannot amplify rounding.
template <LinearStateSpace Model, bool Smooths>
class Recursion {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;
  using Loops = kernel::DenseLoops<T>;
  static constexpr int fixed = Model::states_at_compile_time;
  static constexpr int fixed_seen = Model::observations_at_compile_time;
  static constexpr bool is_dynamic = fixed == Eigen::Dynamic;

  static constexpr Size height_for(Size states) noexcept {
    const Size used = Smooths ? 2 * states : states;
    return used <= 4 && !is_dynamic ? 4 : (used + 7) / 8 * 8;
  }
  static constexpr int fixed_height = is_dynamic ? Eigen::Dynamic : static_cast<int>(height_for(fixed));
  static constexpr int fixed_width = is_dynamic ? Eigen::Dynamic : 2 * fixed;
  using P = kernel::Pack<SumProduct, T, fixed_height == 4 ? 4 : 8>;
  static constexpr auto lanes = static_cast<Size>(P::width);
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  /// Smaller variances are zero, so that their inverses cannot overflow.
  static constexpr T least = std::numeric_limits<T>::min() / epsilon;

  using Work = Eigen::Map<RealMatrix<T, fixed_height, fixed_width>>;

 public:
  explicit Recursion(const Model& model)
      : model_(model.checked()), process_(factors_of(model.process_noise)), sensor_(model.observation_noise) {
    const Size height = height_for(n());
    factor_.setZero(height, n());
    earlier_factor_.setZero(n(), n());
    work_.setZero(height, 2 * n() + (is_dynamic ? 2 : 0));
    scaled_.setZero(n(), 2 * n());
    gains_.setZero(height, m());
    mean_.setZero(height);
    rows_.setZero(height, m());
    for (auto* vector : {&variances_, &earlier_variances_, &scratch_}) vector->setZero(n());
    for (auto* vector : {&weights_, &pivot_, &weighted_}) vector->setZero(2 * n());
    for (auto* vector : {&seen_, &values_, &precisions_}) vector->setZero(m());
    for (Size i = 0; i < sensor_.size(); ++i) is_correlated_ |= i % (m() + 1) != 0 && sensor_(i) != 0;
    reset();
  }

  /// Back to before the first observation.
  void reset() {
    const auto initial = factors_of(model_.initial_covariance);
    factor_.setZero();
    for (Size j = 0; j < n(); ++j) {
      for (Size i = j; i < n(); ++i) factor_(i, j) = i == j ? 1 : initial(i, j);
      variances_(j) = initial(j, j);
      mean_(j) = model_.initial_mean(j);
    }
    steps_ = 0;
    log_likelihood_ = 0;
    is_steady_ = false;
  }

  [[nodiscard]] Size n() const noexcept { return model_.state_size(); }
  [[nodiscard]] Size m() const noexcept { return model_.observation_size(); }
  [[nodiscard]] const Model& model() const noexcept { return model_; }
  [[nodiscard]] std::size_t steps() const noexcept { return steps_; }
  [[nodiscard]] double log_likelihood() const noexcept { return log_likelihood_; }
  /// The mean, and below it the offset.
  [[nodiscard]] const auto& mean() const noexcept { return mean_; }
  /// L, and below it the gain.
  [[nodiscard]] const auto& factor() const noexcept { return factor_; }
  [[nodiscard]] const auto& variances() const noexcept { return variances_; }

  /// The covariance of the noise in z[t-1], n by n.
  void write_backward_noise(T* out) noexcept {
    const Work work = aligned_work();
    for (Size k = 0; k < 2 * n(); ++k) Loops::set_scaled(&scaled_(0, k), &work(n(), k), weights_(k), n());
    using Rows = Eigen::Map<const decltype(scaled_), 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;
    const Rows rows{&work(n(), 0), n(), 2 * n(), {work.rows(), fixed == 1 ? work.rows() : 1}};
    dense::multiply_into(Eigen::Map<RealMatrix<T, fixed, fixed>>{out, n(), n()}, scaled_, rows.transpose());
  }

  /// Takes the observation `value(0)`, `value(1)`, ... Returns whether the factors are the last step's: once
  /// they repeat but for rounding, they are kept until other components are missing.
  template <typename Value>
  SEPSET_INLINE bool step(const Value& value) {
    bool is_same = steps_ > 0;
    for (Size i = 0; i < m(); ++i) {
      values_(i) = value(i) - model_.observation_offset(i);
      if (std::isinf(values_(i)))
        detail::fail<InvalidArgument>(
            {"component ", i, " of the observation at step ", steps_, " is infinite"});
      is_same &= (seen_(i) == 0) == std::isnan(values_(i));
    }
    const bool repeats = is_same && is_steady_;
    if (!repeats) advance_factors(is_same);
    advance_mean();
    ++steps_;
    return repeats;
  }

 private:
  /// A pack that straddles two cache lines takes twice as long. Nothing here outlasts a step, so copies are
  /// safe.
  [[nodiscard]] SEPSET_INLINE Work aligned_work() noexcept {
    const std::size_t skipped = is_dynamic ? (0 - reinterpret_cast<std::uintptr_t>(work_.data())) % 64 : 0;
    return {work_.data() + skipped / sizeof(T), work_.rows(), 2 * n()};
  }

  SEPSET_INLINE void require_finite(double variance) const {
    if (!std::isfinite(variance))
      detail::fail<InvalidModel>({"the variance of the state overflows at step ", steps_});
  }

  SEPSET_NOINLINE void advance_factors(bool is_same) {
    if (!is_same) decorrelate();
    for (Size j = 0; j < n() && is_same; ++j) {
      Loops::set_scaled(&earlier_factor_(0, j), &factor_(0, j), 1, n());
      earlier_variances_(j) = variances_(j);
    }
    if (steps_ > 0) predict();
    log_scale_ = 0;
    double product = 1;  // One logarithm serves many components.
    for (Size i = 0; i < m(); ++i) {
      const double variance = seen_(i) == 0 ? 0 : observe(i);
      require_finite(variance);
      if (variance == 0) continue;
      if (product < 1e-10 || product > 1e10) log_scale_ -= 0.5 * std::log(std::exchange(product, 1));
      product *= variance;
      log_scale_ -= 0.5 * log_two_pi;
    }
    log_scale_ -= 0.5 * std::log(product);
    is_steady_ = is_same && has_settled();
  }

  /// Makes the noises of the components that are present independent.
  void decorrelate() noexcept {
    for (Size i = 0; i < m(); ++i) seen_(i) = std::isnan(values_(i)) ? 0 : 1;
    if (!is_correlated_ && steps_ > 0) return;
    for (Size j = 0; j < m() && is_correlated_; ++j) {
      for (Size i = 0; i < m(); ++i) sensor_(i, j) = model_.observation_noise(i, j) * seen_(i) * seen_(j);
    }
    if (is_correlated_) dense::factorise(sensor_.data(), m());
    for (Size i = 0; i < m(); ++i) {
      for (Size k = 0; k < n(); ++k) rows_(k, i) = model_.emission(i, k);
      for (Size j = 0; j < i && is_correlated_; ++j)
        Loops::add_scaled(&rows_(0, i), &rows_(0, j), -sensor_(i, j), n());
    }
  }

  /// Orthogonalises the rows of [transition L, the noise's L] under their variances.
  void predict() {
    Work work = aligned_work();
    const Size height = work.rows();
    using Columns = Eigen::Map<const RealMatrix<T, fixed, fixed>, 0, Eigen::OuterStride<>>;
    auto moved = Eigen::Map<RealMatrix<T, fixed, fixed>>{&work(0, n()), n(), n()};
    dense::multiply_into(moved, model_.transition,
                         Columns{factor_.data(), n(), n(), Eigen::OuterStride<>{height}});
    for (Size j = 0; j < n(); ++j) {
      for (Size i = 0; i < height; i += lanes) P::store(&work(i, j), P::broadcast(0));
      Loops::set_scaled(&work(0, j), &moved(0, j), 1, n());
      if constexpr (Smooths) work(n() + j, j) = 1;
      weights_(j) = variances_(j);
    }
    for (Size j = 0; j < n(); ++j) {
      for (Size i = 0; i < height; i += lanes) P::store(&work(i, n() + j), P::broadcast(0));
      Loops::set_scaled(&work(0, n() + j), &process_(0, j), 1, n());
      work(j, n() + j) = 1;
      weights_(n() + j) = process_(j, j);
    }
    for (Size k = 0; k < n(); ++k) eliminate(k);
  }

  /// The noise's columns after the kth are still zero in this row.
  SEPSET_INLINE void eliminate(Size k) {
    const Size columns = n() + k + 1;
    Work work = aligned_work();
    T variance = 0;
    for (Size j = 0; j < columns; ++j) {
      const T entry = pivot_(j) = work(k, j);
      variance += entry * (weighted_(j) = weights_(j) * entry);
    }
    require_finite(variance);
    // What is left of a row that the earlier ones explain is rounding.
    T explained = 0;
    for (Size j = 0; j < k; ++j) explained += factor_(k, j) * factor_(k, j) * variances_(j);
    const bool is_zero = variance <= std::max(least, 64 * epsilon * epsilon * explained);
    variances_(k) = is_zero ? 0 : variance;
    const kernel::Projection<T, P> projection{pivot_.data(), weighted_.data(), is_zero ? 0 : -1 / variance,
                                              columns, work.rows()};
    projection.apply(work.data(), &factor_(0, k), k / lanes * lanes);
    for (Size i = k / lanes * lanes; i <= k; ++i) factor_(i, k) = i == k ? 1 : 0;
  }

  /// A component's row times a column that is zero above `first`. Rows are padded with zeros to whole packs.
  [[nodiscard]] SEPSET_INLINE T loading(Size component, const T* column, Size first) const noexcept {
    const T* const row = &rows_(0, component);
    if constexpr (fixed == 1) return *row * *column;
    auto sum = P::broadcast(0);
    for (Size i = first / lanes * lanes; i < n(); i += lanes)
      sum = P::multiply_add(P::load(row + i), P::load(column + i), sum);
    return P::add_lanes(sum);
  }

  /// Sets one component's gain, and returns the variance of its innovation.
  SEPSET_INLINE T observe(Size component) noexcept {
    const Size height = factor_.rows();
    T* const gain = &gains_(0, component);
    T total = sensor_(component, component);
    for (Size j = 0; j < n(); ++j) scratch_(j) = loading(component, &factor_(0, j), j);
    // Without noise, rounding must not pass for information.
    for (Size j = 0; j < n() && total == 0; ++j) {
      T size = 0;
      for (Size i = j; i < n(); ++i) size += std::abs(factor_(i, j) * rows_(i, component));
      if (std::abs(scratch_(j)) <= 16 * epsilon * size) scratch_(j) = 0;
    }
    for (Size i = 0; i < height; i += lanes) P::store(gain + i, P::broadcast(0));
    T inverse = total > least ? 1 / total : 0;
    for (Size j = n(); j-- > 0;) {
      const T weighted = variances_(j) * scratch_(j);
      const auto slope = P::broadcast(-scratch_(j) * inverse);
      const T before = std::exchange(total, total + weighted * scratch_(j));
      if (total <= least) continue;
      inverse = 1 / total;
      variances_(j) *= before * inverse;
      for (Size i = j / lanes * lanes; i < height; i += lanes) {
        const auto column = P::load(&factor_(i, j));
        const auto sum = P::load(gain + i);
        P::store(&factor_(i, j), P::multiply_add(slope, sum, column));
        P::store(gain + i, P::multiply_add(P::broadcast(weighted), column, sum));
      }
    }
    precisions_(component) = inverse;
    return total <= least ? 0 : total;
  }

  [[nodiscard]] bool has_settled() const noexcept {
    const T tolerance = static_cast<T>(4 + 2 * n()) * epsilon;
    for (Size j = 0; j < n(); ++j) {
      if (!(std::abs(variances_(j) - earlier_variances_(j)) <= tolerance * variances_(j))) return false;
      for (Size i = j + 1; i < n(); ++i) {
        const T change = factor_(i, j) - earlier_factor_(i, j);
        const T scale = variances_(i) + factor_(i, j) * factor_(i, j) * variances_(j);
        if (change * change * variances_(j) > tolerance * tolerance * scale) return false;
      }
    }
    return true;
  }

  SEPSET_INLINE void advance_mean() noexcept {
    if (steps_ > 0) {
      dense::multiply_into(scratch_, model_.transition,
                           Eigen::Map<const RealVector<T, fixed>>{mean_.data(), n()});
      for (Size i = 0; i < mean_.size(); ++i) mean_(i) = i < n() ? scratch_(i) + model_.state_offset(i) : 0;
    }
    if (is_correlated_) {
      for (Size i = 0; i < m(); ++i) values_(i) = seen_(i) == 0 ? 0 : values_(i);
      dense::solve_lower(sensor_.data(), values_.data(), m());
    }
    double log_density = log_scale_;
    for (Size i = 0; i < m(); ++i) {
      if (seen_(i) == 0) continue;
      const T innovation = values_(i) - loading(i, mean_.data(), 0);
      if (precisions_(i) == 0 && contradicts(i, innovation)) log_density = -HUGE_VAL;
      const T scaled = innovation * precisions_(i);
      log_density -= 0.5 * innovation * scaled;
      for (Size row = 0; row < mean_.size(); row += lanes)
        P::store(&mean_(row),
                 P::multiply_add(P::load(&gains_(row, i)), P::broadcast(scaled), P::load(&mean_(row))));
    }
    log_likelihood_ += log_density;
  }

  /// For a component that the past determines.
  [[nodiscard]] SEPSET_NOINLINE bool contradicts(Size component, T innovation) const noexcept {
    T size = std::abs(model_.observation_offset(component));
    for (Size i = 0; i <= component; ++i) size += seen_(i) == 0 ? 0 : std::abs(values_(i));
    for (Size i = 0; i < n(); ++i)
      size += std::abs(mean_(i)) * (std::abs(rows_(i, component)) + std::abs(model_.emission(component, i)));
    return std::abs(innovation) > std::sqrt(epsilon) * size;
  }

  Model model_;
  typename Model::StateMatrix process_;           // Factorised.
  typename Model::ObservationMatrix sensor_;      // Factorised, over the components that are present.
  RealMatrix<T, fixed_height, fixed_seen> rows_;  // The emission's rows as columns, for independent noises.
  RealMatrix<T, fixed_height, fixed> factor_;
  RealMatrix<T, fixed_height, fixed_width> work_;
  RealMatrix<T, fixed, fixed_width> scaled_;
  RealMatrix<T, fixed_height, fixed_seen> gains_;  // Each times its innovation's variance.
  RealVector<T, fixed_height> mean_;
  typename Model::StateMatrix earlier_factor_;
  typename Model::StateVector variances_, earlier_variances_, scratch_;
  RealVector<T, fixed_width> weights_, pivot_, weighted_;
  typename Model::ObservationVector seen_, values_, precisions_;
  double log_scale_ = 0;  // The part of a step's log density that the values do not affect.
  double log_likelihood_ = 0;
  std::size_t steps_ = 0;
  bool is_correlated_ = false;
  bool is_steady_ = false;
};

[[noreturn]] SEPSET_COLD inline void refuse_contradiction() {
  detail::fail<ImpossibleEvidence>({"the observations contradict a part of the model that has no noise"});
}

}  // namespace sepset::kalman
