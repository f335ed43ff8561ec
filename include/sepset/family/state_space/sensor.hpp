#pragma once

#include <cmath>
#include <concepts>

#include "sepset/family/state_space/columns.hpp"
#include "sepset/family/state_space_model.hpp"

namespace sepset::kalman {

/// A step's observation, as components whose noises are independent. Each has a row of the emission, padded
/// with zeros to `Height`.
template <LinearStateSpace Model, int Height>
class Sensor {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;

 public:
  Sensor(const Model& model, Size height) : noise_(model.observation_noise), rows_(height, m()) {
    for (Size i = 0; i < noise_.size(); ++i) is_correlated_ |= i % (m() + 1) != 0 && noise_(i) != 0;
    seen_.setZero(m());
    values_.setZero(m());
    decorrelate(model);
  }

  [[nodiscard]] Size m() const noexcept { return noise_.rows(); }
  [[nodiscard]] bool is_seen(Size i) const noexcept { return seen_(i) != 0; }
  /// Less its offset.
  [[nodiscard]] T value(Size i) const noexcept { return values_(i); }
  [[nodiscard]] T noise(Size i) const noexcept { return noise_(i, i); }
  [[nodiscard]] const T* row(Size i) const noexcept { return rows_.column(i); }

  /// Takes `value(0)`, `value(1)`, ... Returns whether the same components are present as before.
  template <std::invocable<Size> Value>
  SEPSET_INLINE bool read(const Model& model, const Value& value, std::size_t step) {
    bool is_same = true;
    for (Size i = 0; i < m(); ++i) {
      values_(i) = value(i) - model.observation_offset(i);
      if (std::isinf(values_(i)))
        detail::fail<InvalidArgument>({"component ", i, " of the observation at step ", step, " is infinite"});
      is_same &= is_seen(i) != std::isnan(values_(i));
    }
    for (Size i = 0; i < m() && !is_same; ++i) seen_(i) = std::isnan(values_(i)) ? 0 : 1;
    if (!is_correlated_) return is_same;
    if (!is_same) decorrelate(model);
    for (Size i = 0; i < m(); ++i) values_(i) = is_seen(i) ? values_(i) : 0;
    dense::solve_lower(noise_.data(), values_.data(), m());
    return is_same;
  }

 private:
  SEPSET_NOINLINE void decorrelate(const Model& model) noexcept {
    for (Size j = 0; j < m() && is_correlated_; ++j) {
      for (Size i = 0; i < m(); ++i) noise_(i, j) = model.observation_noise(i, j) * seen_(i) * seen_(j);
    }
    if (is_correlated_) dense::factorise(noise_.data(), m());
    for (Size i = 0; i < m(); ++i) {
      for (Size k = 0; k < model.state_size(); ++k) rows_(k, i) = model.emission(i, k);
      for (Size j = 0; j < i && is_correlated_; ++j)
        kernel::DenseLoops<T>::add_scaled(rows_.column(i), row(j), -noise_(i, j), model.state_size());
    }
  }

  typename Model::ObservationMatrix noise_;  // Factorised, over the components that are present.
  Columns<T, Height, Model::observations_at_compile_time> rows_;
  typename Model::ObservationVector seen_, values_;
  bool is_correlated_ = false;
};

}  // namespace sepset::kalman
