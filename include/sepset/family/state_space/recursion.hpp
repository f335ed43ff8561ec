#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "sepset/family/state_space/factors.hpp"
#include "sepset/family/state_space/sensor.hpp"

namespace sepset::kalman {

/// The filter's step: the mean and the log-likelihood, over its `Factors` and `Sensor`.
template <LinearStateSpace Model, bool Smooths>
class Recursion {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;
  using Spread = Factors<Model, Smooths>;
  using P = typename Spread::P;
  static constexpr int fixed = Model::states_at_compile_time;
  static constexpr int fixed_seen = Model::observations_at_compile_time;

 public:
  explicit Recursion(const Model& model) : model_(model.checked()) { reset(); }

  /// Back to before the first observation.
  void reset() {
    factors_.reset(model_.initial_covariance);
    for (Size i = 0; i < n(); ++i) mean_(i) = model_.initial_mean(i);
    steps_ = 0;
    log_evidence_ = 0;
  }

  [[nodiscard]] Size n() const noexcept { return model_.state_size(); }
  [[nodiscard]] Size m() const noexcept { return model_.observation_size(); }
  [[nodiscard]] const Model& model() const noexcept { return model_; }
  [[nodiscard]] std::size_t steps() const noexcept { return steps_; }
  [[nodiscard]] double log_evidence() const noexcept { return log_evidence_; }
  /// The mean, and below it the offset.
  [[nodiscard]] const T* mean() const noexcept { return mean_.column(0); }
  [[nodiscard]] const Spread& factors() const noexcept { return factors_; }
  [[nodiscard]] Spread& factors() noexcept { return factors_; }

  /// Takes the observation `value(0)`, `value(1)`, ... Returns whether the factors are the last step's: once
  /// they have settled, they are kept until other components are missing.
  template <std::invocable<Size> Value>
  SEPSET_INLINE bool step(const Value& value) {
    const bool is_same = sensor_.read(model_, value, steps_) && steps_ > 0;
    const bool repeats = is_same && is_steady_;
    if (!repeats) advance_factors(is_same);
    advance_mean();
    ++steps_;
    return repeats;
  }

 private:
  SEPSET_INLINE void require_finite(bool is_finite) const {
    if (!is_finite) detail::fail<InvalidModel>({"the variance of the state overflows at step ", steps_});
  }

  SEPSET_NOINLINE void advance_factors(bool is_same) {
    if (steps_ > 0) require_finite(factors_.predict());
    log_scale_ = 0;
    double product = 1;  // One logarithm serves many components.
    for (Size i = 0; i < m(); ++i) {
      const T variance =
          sensor_.is_seen(i) ? factors_.observe(sensor_.row(i), sensor_.noise(i), gains_.column(i)) : 0;
      require_finite(std::isfinite(variance));
      precisions_(i) = variance == 0 ? 0 : 1 / variance;
      if (variance == 0) continue;
      if (product < 1e-10 || product > 1e10) log_scale_ -= 0.5 * std::log(std::exchange(product, 1));
      product *= variance;
      log_scale_ -= 0.5 * log_two_pi;
    }
    log_scale_ -= 0.5 * std::log(product);
    is_steady_ = factors_.has_settled(is_same);
  }

  SEPSET_INLINE void advance_mean() noexcept {
    const Size height = factors_.height();
    if (steps_ > 0) {
      multiply<fixed, T>({moved_.target(), {model_.transition.data(), 1, n()}, mean_.view(), n(), n(), 1});
      for (Size i = 0; i < height; ++i) mean_(i) = i < n() ? moved_(i) + model_.state_offset(i) : 0;
    }
    double log_density = log_scale_;
    for (Size i = 0; i < m(); ++i) {
      if (!sensor_.is_seen(i)) continue;
      const T innovation = sensor_.value(i) - factors_.loading(sensor_.row(i), mean(), 0);
      if (precisions_(i) == 0 && contradicts(i, innovation)) log_density = -HUGE_VAL;
      const T scaled = innovation * precisions_(i);
      log_density -= 0.5 * innovation * scaled;
      for (Size row = 0; row < height; row += Spread::lanes)
        P::store(&mean_(row),
                 P::multiply_add(P::load(&gains_(row, i)), P::broadcast(scaled), P::load(&mean_(row))));
    }
    log_evidence_ += log_density;
  }

  /// For a component that the past determines.
  [[nodiscard]] SEPSET_NOINLINE bool contradicts(Size component, T innovation) const noexcept {
    T size = std::abs(model_.observation_offset(component));
    for (Size i = 0; i <= component; ++i) size += sensor_.is_seen(i) ? std::abs(sensor_.value(i)) : 0;
    for (Size i = 0; i < n(); ++i)
      size +=
          std::abs(mean_(i)) * (std::abs(sensor_.row(component)[i]) + std::abs(model_.emission(component, i)));
    return std::abs(innovation) > std::sqrt(std::numeric_limits<T>::epsilon()) * size;
  }

  Model model_;
  Spread factors_{model_};
  Sensor<Model, Spread::fixed_height> sensor_{model_, factors_.height()};
  Columns<T, Spread::fixed_height, fixed_seen> gains_{factors_.height(),
                                                      m()};  // Each times its innovation's variance.
  Columns<T, fixed_seen, 1> precisions_{m(), 1};             // Of the innovations.
  Columns<T, Spread::fixed_height, 1> mean_{factors_.height(), 1};
  Columns<T, fixed, 1> moved_{n(), 1};
  double log_scale_ = 0;  // The part of a step's log density that the values do not affect.
  double log_evidence_ = 0;
  std::size_t steps_ = 0;
  bool is_steady_ = false;
};

[[noreturn]] SEPSET_COLD inline void refuse_contradiction() {
  detail::fail<ImpossibleEvidence>({"the observations contradict a part of the model that has no noise"});
}

}  // namespace sepset::kalman
