#pragma once

#include <concepts>
#include <utility>
#include <vector>

#include "sepset/core/matrix.hpp"
#include "sepset/core/variable.hpp"

namespace sepset {

/// The value of a real variable: `double`, or one of Eigen's column vectors of them.
template <typename V>
concept RealValue = std::same_as<V, double> ||
    (std::same_as<typename V::Scalar, double>&& V::ColsAtCompileTime == 1);

/// The number of coordinates of a real value, or `Eigen::Dynamic`.
template <RealValue V>
inline constexpr int real_dimension = V::RowsAtCompileTime;
template <>
inline constexpr int real_dimension<double> = 1;

/// A handle on a real variable of `N` coordinates.
template <int N = Eigen::Dynamic>
class RealVariable : public Variable<> {
 public:
  /// Throws `InvalidArgument` if the variable is discrete, or of another dimension.
  explicit RealVariable(Variable<> variable) : Variable<>(std::move(variable)) {
    require_dimension(N == Eigen::Dynamic ? dimension() : static_cast<std::size_t>(N));
  }

  template <detail::Number Value>
  [[nodiscard]] Observation is(Value value) const requires(N == 1 || N == Eigen::Dynamic) {
    return {*this, 0, {}, {static_cast<double>(value)}};
  }
  /// A coordinate that is NaN stays unobserved.
  template <std::size_t Size>
  [[nodiscard]] Observation is(const double (&values)[Size]) const {
    static_assert(N == Eigen::Dynamic || N == int{Size},
                  "sepset: the value needs one number for each coordinate");
    return {*this, 0, {}, std::vector<double>(values, values + Size)};
  }

  template <detail::EigenDense Values>
  [[nodiscard]] Observation is(const Values& values) const {
    constexpr int size = Values::SizeAtCompileTime;
    static_assert(N == Eigen::Dynamic || size == Eigen::Dynamic || size == N,
                  "sepset: the value needs one number for each coordinate");
    const auto& plain = values.eval();
    return {*this, 0, {}, std::vector<double>(plain.begin(), plain.end())};
  }
};

}  // namespace sepset
