#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>

#include "sepset/core/random.hpp"
#include "sepset/kernel/dense/product.hpp"
#include "sepset/kernel/dense/semidefinite.hpp"
#include "sepset/model/gaussian_network.hpp"

namespace sepset {

/// A size of a state-space model: positive, or `Eigen::Dynamic`.
template <int Size>
concept StateSpaceSize = Size == Eigen::Dynamic || 0 < Size;

/// A row for each step.
template <kernel::PackedReal T>
struct Trajectory {
  RealMatrix<T> states;        ///< The x[t].
  RealMatrix<T> observations;  ///< The y[t].
};

namespace kalman {

/// Filled with a value, or empty if a size is dynamic.
template <typename Matrix>
[[nodiscard]] Matrix blank(double value) {
  Matrix matrix;
  std::fill_n(matrix.data(), matrix.size(), static_cast<typename Matrix::Scalar>(value));
  return matrix;
}

/// Throws `InvalidModel` if the matrix is as it was when the model was made.
template <typename Matrix>
void require_given(const Matrix& matrix, std::string_view name, std::string_view advice = {}) {
  if (std::all_of(matrix.data(), matrix.data() + matrix.size(), [](auto entry) { return std::isnan(entry); }))
    detail::fail<InvalidModel>({"a state-space model needs its ", name, advice});
}

/// Adds a draw of N(0, L D L').
template <typename Vector, typename Factors>
void add_noise(Vector& x, const Factors& factors, RandomStream& random) {
  for (Eigen::Index j = 0; j < x.size(); ++j) {
    const auto draw = static_cast<typename Vector::Scalar>(random.normal()) * std::sqrt(factors(j, j));
    for (Eigen::Index i = j; i < x.size(); ++i) x(i) += i == j ? draw : factors(i, j) * draw;
  }
}

template <typename Matrix>
[[nodiscard]] Matrix factors_of(Matrix covariance) {
  dense::factorise(covariance.data(), covariance.rows());
  return covariance;
}

}  // namespace kalman

/// x[0] ~ N(initial_mean, initial_covariance)
/// x[t] = transition x[t-1] + state_offset + N(0, process_noise)
/// y[t] = emission x[t] + observation_offset + N(0, observation_noise)
///
/// Covariances may be singular. The five matrices must be given; a vector that is left out is zero. What takes
/// a model checks it.
template <kernel::PackedReal T = double, int States = Eigen::Dynamic, int Observations = Eigen::Dynamic>
requires StateSpaceSize<States> && StateSpaceSize<Observations>
struct StateSpaceModel {
  /// The number type.
  using Scalar = T;
  /// The type of x.
  using StateVector = RealVector<T, States>;
  /// States by states.
  using StateMatrix = RealMatrix<T, States, States>;
  /// The type of y.
  using ObservationVector = RealVector<T, Observations>;
  /// Observations by observations.
  using ObservationMatrix = RealMatrix<T, Observations, Observations>;
  /// Observations by states.
  using EmissionMatrix = RealMatrix<T, Observations, States>;
  /// Or `Eigen::Dynamic`.
  static constexpr int states_at_compile_time = States;
  /// Or `Eigen::Dynamic`.
  static constexpr int observations_at_compile_time = Observations;

  /// What multiplies x[t-1].
  StateMatrix transition = kalman::blank<StateMatrix>(NAN);
  /// The covariance of the noise in x[t].
  StateMatrix process_noise = kalman::blank<StateMatrix>(NAN);
  /// What multiplies x[t] in y[t].
  EmissionMatrix emission = kalman::blank<EmissionMatrix>(NAN);
  /// The covariance of the noise in y[t].
  ObservationMatrix observation_noise = kalman::blank<ObservationMatrix>(NAN);
  /// Of x[0].
  StateVector initial_mean = kalman::blank<StateVector>(0);
  /// Of x[0]: large if the start is unknown, and zero if it is certain.
  StateMatrix initial_covariance = kalman::blank<StateMatrix>(NAN);
  /// What is added to each x[t] but the first.
  StateVector state_offset = kalman::blank<StateVector>(0);
  /// What is added to each y[t].
  ObservationVector observation_offset = kalman::blank<ObservationVector>(0);

  /// The number of components of x.
  [[nodiscard]] Eigen::Index state_size() const noexcept { return transition.rows(); }
  /// The number of components of y.
  [[nodiscard]] Eigen::Index observation_size() const noexcept { return emission.rows(); }

  /// A copy with its empty vectors filled in. Throws `InvalidModel` for a matrix that is missing or of a wrong
  /// shape, an entry that is not finite, or a covariance that is not one.
  [[nodiscard]] SEPSET_NOINLINE StateSpaceModel checked() const {
    const Eigen::Index n = state_size();
    const Eigen::Index m = observation_size();
    kalman::require_given(transition, "transition");
    kalman::require_given(process_noise, "process_noise");
    kalman::require_given(emission, "emission");
    kalman::require_given(observation_noise, "observation_noise");
    kalman::require_given(initial_covariance, "initial_covariance",
                          ": large variances if the start is unknown, or zeros if it is certain");
    dense::require_finite<InvalidModel>(transition, "transition", n, n);
    dense::require_finite<InvalidModel>(emission, "emission", m, n);
    StateSpaceModel model = *this;
    if (initial_mean.size() == 0) model.initial_mean.setZero(n);
    if (state_offset.size() == 0) model.state_offset.setZero(n);
    if (observation_offset.size() == 0) model.observation_offset.setZero(m);
    dense::require_finite<InvalidModel>(model.initial_mean, "initial_mean", n, 1);
    dense::require_finite<InvalidModel>(model.state_offset, "state_offset", n, 1);
    dense::require_finite<InvalidModel>(model.observation_offset, "observation_offset", m, 1);
    dense::require_covariance<InvalidModel>(process_noise, "process_noise", n);
    dense::require_covariance<InvalidModel>(observation_noise, "observation_noise", m);
    dense::require_covariance<InvalidModel>(initial_covariance, "initial_covariance", n);
    return model;
  }

  /// One sequence of states and observations. Throws as `checked` does.
  [[nodiscard]] Trajectory<T> sample(std::size_t steps, std::uint64_t seed = 0) const {
    const StateSpaceModel model = checked();
    const auto rows = static_cast<Eigen::Index>(steps);
    Trajectory<T> drawn{RealMatrix<T>(rows, state_size()), RealMatrix<T>(rows, observation_size())};
    const StateMatrix first = kalman::factors_of(initial_covariance);
    const StateMatrix process = kalman::factors_of(process_noise);
    const ObservationMatrix sensor = kalman::factors_of(observation_noise);
    RandomStream random{seed};
    StateVector x = model.initial_mean;
    StateVector next = x;
    ObservationVector y = model.observation_offset;
    for (Eigen::Index t = 0; t < rows; ++t) {
      kalman::add_noise(x, t == 0 ? first : process, random);
      dense::multiply_into(y, emission, x);
      kalman::add_noise(y, sensor, random);
      dense::multiply_into(next, transition, x);
      for (Eigen::Index i = 0; i < y.size(); ++i) drawn.observations(t, i) = y(i) + model.observation_offset(i);
      for (Eigen::Index i = 0; i < x.size(); ++i)
        drawn.states(t, i) = std::exchange(x(i), next(i) + model.state_offset(i));
    }
    return drawn;
  }

  /// The `GaussianNetwork` over the vectors `x[0]`, `y[0]`, `x[1]`, ... Throws `InvalidModel` for a singular
  /// covariance, which a network cannot hold.
  [[nodiscard]] auto unrolled(std::size_t steps) const {
    const StateSpaceModel model = checked();
    const auto wide = [](const auto& matrix) { return Coefficients{matrix.template cast<double>()}; };
    const LinearGaussian first{wide(model.initial_mean), {}, wide(initial_covariance)};
    const LinearGaussian move{wide(model.state_offset), wide(transition), wide(process_noise)};
    const LinearGaussian sensor{wide(model.observation_offset), wide(emission), wide(observation_noise)};
    LinearGaussianNetwork<!kernel::PackedReal<T>> net;
    for (Index t = 0; t < steps; ++t) {
      const Variable<> x = net.template add_variable<RealVector<>>(detail::text({"x[", t, "]"}), state_size());
      const Variable<> y =
          net.template add_variable<RealVector<>>(detail::text({"y[", t, "]"}), observation_size());
      t == 0 ? net.set_cpd(x, first) : net.set_cpd(x | net.variables()[2 * t - 2], move);
      net.set_cpd(y | x, sensor);
    }
    return net;
  }
};

/// A `StateSpaceModel` of any number type and sizes.
template <typename M>
concept LinearStateSpace = std::same_as<
    M, StateSpaceModel<typename M::Scalar, M::states_at_compile_time, M::observations_at_compile_time>>;

/// An Eigen matrix or expression of the model's number type.
template <typename M, typename Model>
concept ObservationsOf =
    std::derived_from<M, Eigen::DenseBase<M>> && std::same_as<typename M::Scalar, typename Model::Scalar>;

}  // namespace sepset
