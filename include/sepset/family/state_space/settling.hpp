#pragma once

#include <concepts>
#include <limits>

#include "sepset/core/eigen.hpp"

namespace sepset::kalman {

/// Tells when a recursion on covariances has reached its fixed point. One step cannot tell rounding from a slow
/// drift, so they must stay within k roundings of one anchor for k steps.
template <std::floating_point T>
class Settling {
 public:
  /// For when the recursion changes.
  void restart() noexcept { calm_ = -patience; }

  /// After each step. `is_near(tolerance)` compares the covariances with the anchor, relative to their size,
  /// and `set_anchor()` makes them the anchor.
  template <std::predicate<T> IsNear, std::invocable SetAnchor>
  bool has_settled(Eigen::Index states, const IsNear& is_near, const SetAnchor& set_anchor) {
    const Eigen::Index roundings = 4 + 2 * states;
    if (++calm_ < 0) return false;
    if (calm_ > 0 && is_near(static_cast<T>(roundings) * std::numeric_limits<T>::epsilon()))
      return calm_ >= roundings;
    set_anchor();
    calm_ = 0;
    return false;
  }

 private:
  /// Between scattered gaps the steps are too few to be worth watching.
  static constexpr Eigen::Index patience = 8;

  Eigen::Index calm_ = -patience;  // The steps since the anchor.
};

}  // namespace sepset::kalman
