#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

#include "sepset/core/random.hpp"
#include "sepset/kernel/dense/semidefinite.hpp"
#include "sepset/model/gaussian_network.hpp"

namespace sepset {

/// A size of a state-space model: positive, or `Eigen::Dynamic`.
template <int Size>
concept StateSpaceSize = Size >
0 || Size == Eigen::Dynamic;

/// A row for each step.
template <kernel::PackedReal T>
struct Trajectory {
  RealMatrix<T> states;
  RealMatrix<T> observations;
};

namespace kalman {

/// Zero, or empty if a size is dynamic.
template <typename Matrix>
[[nodiscard]] Matrix blank() {
  Matrix matrix;
  matrix.setZero();
  return matrix;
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
/// Covariances may be singular. An empty vector stands for zero. What takes a model checks it.
template <kernel::PackedReal T = double, int States = Eigen::Dynamic, int Observations = Eigen::Dynamic>
requires StateSpaceSize<States> && StateSpaceSize<Observations>
struct StateSpaceModel {
  using Scalar = T;
  using StateVector = RealVector<T, States>;
  using StateMatrix = RealMatrix<T, States, States>;
  using ObservationVector = RealVector<T, Observations>;
  using ObservationMatrix = RealMatrix<T, Observations, Observations>;
  using EmissionMatrix = RealMatrix<T, Observations, States>;
  static constexpr int states_at_compile_time = States;
  static constexpr int observations_at_compile_time = Observations;

  StateMatrix transition = kalman::blank<StateMatrix>();
  StateMatrix process_noise = kalman::blank<StateMatrix>();
  EmissionMatrix emission = kalman::blank<EmissionMatrix>();
  ObservationMatrix observation_noise = kalman::blank<ObservationMatrix>();
  StateVector initial_mean = kalman::blank<StateVector>();
  StateMatrix initial_covariance = kalman::blank<StateMatrix>();
  StateVector state_offset = kalman::blank<StateVector>();
  ObservationVector observation_offset = kalman::blank<ObservationVector>();

  [[nodiscard]] Eigen::Index state_size() const noexcept { return transition.rows(); }
  [[nodiscard]] Eigen::Index observation_size() const noexcept { return emission.rows(); }

  /// A copy with its empty vectors filled in. Throws `InvalidModel` for a wrong shape, an entry that is not
  /// finite, or a covariance that is not one.
  [[nodiscard]] SEPSET_NOINLINE StateSpaceModel checked() const {
    const Eigen::Index n = state_size();
    const Eigen::Index m = observation_size();
    if (n == 0 || m == 0)
      detail::fail<InvalidModel>({"a state-space model needs a transition and an emission"});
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

template <typename M>
concept LinearStateSpace = std::same_as<
    M, StateSpaceModel<typename M::Scalar, M::states_at_compile_time, M::observations_at_compile_time>>;

/// An Eigen matrix or expression of the model's number type.
template <typename M, typename Model>
concept ObservationsOf =
    std::derived_from<M, Eigen::DenseBase<M>> && std::same_as<typename M::Scalar, typename Model::Scalar>;

}  // namespace sepset
