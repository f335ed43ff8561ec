#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "sepset/family/state_space/recursion.hpp"

namespace sepset {

/// The normal distribution of an observation to come.
template <typename Vector, typename Matrix>
requires std::same_as<typename Vector::Scalar, typename Matrix::Scalar>
struct Forecast {
  Vector mean;        ///< Of each component.
  Matrix covariance;  ///< With the observation's noise.
};

/// P(x[t] | y[0], ..., y[t]), a step at a time, in constant memory; at fixed sizes without the heap. It owns a
/// copy of the model. Before the first step it holds the distribution of x[0].
template <LinearStateSpace Model>
class KalmanFilter {
  using T = typename Model::Scalar;

 public:
  /// A mean of the state.
  using StateVector = typename Model::StateVector;
  /// A covariance of the state.
  using StateMatrix = typename Model::StateMatrix;

  /// Throws `InvalidModel`.
  explicit KalmanFilter(const Model& model) : recursion_(model) {}

  /// Takes the next observation, as a row or column, in which NaN is missing. Throws `InvalidArgument`, and
  /// changes nothing, for a wrong size or an infinity.
  template <ObservationsOf<Model> Vector>
  void step(const Vector& observation) {
    const bool is_row = observation.rows() == 1;
    require_size(is_row || observation.cols() == 1 ? observation.size() : 0);
    recursion_.step([&](Eigen::Index i) { return is_row ? observation(0, i) : observation(i, 0); });
  }
  /// The same for an observation of one component.
  void step(T observation) {
    require_size(1);
    recursion_.step([&](Eigen::Index /*i*/) { return observation; });
  }
  /// A step at which nothing is observed.
  void skip() {
    recursion_.step([](Eigen::Index /*i*/) { return std::numeric_limits<T>::quiet_NaN(); });
  }
  /// Back to before the first observation.
  void reset() { recursion_.reset(); }

  /// The number of steps so far.
  [[nodiscard]] std::size_t steps() const noexcept { return recursion_.steps(); }
  /// The log density of the observations so far. A component that the past determines adds nothing, or -inf.
  [[nodiscard]] double log_evidence() const noexcept { return recursion_.log_evidence(); }
  /// Whether the observations contradict a part of the model that has no noise.
  [[nodiscard]] bool is_impossible() const noexcept { return log_evidence() == -HUGE_VAL; }

  /// Of the state. Throws `ImpossibleEvidence`.
  [[nodiscard]] StateVector mean() const {
    if (is_impossible()) kalman::refuse_contradiction();
    return Eigen::Map<const StateVector>{recursion_.mean(), recursion_.n()};
  }
  /// Of the state. Throws `ImpossibleEvidence`.
  [[nodiscard]] StateMatrix covariance() const {
    return spread<StateMatrix>(recursion_.factors().factor(), recursion_.n());
  }

  /// The distribution of the next observation.
  [[nodiscard]] auto forecast() const {
    KalmanFilter next = *this;
    next.skip();
    const Model& model = recursion_.model();
    Forecast<typename Model::ObservationVector, typename Model::ObservationMatrix> result{
        model.observation_offset, model.observation_noise};
    auto loadings = model.emission;
    dense::multiply_into(result.mean, model.emission, next.mean());
    const Eigen::Index m = recursion_.m();
    dense::multiply<Eigen::Dynamic, T>({{loadings.data(), 1, m},
                                        {model.emission.data(), 1, m},
                                        next.recursion_.factors().factor().view(),
                                        m,
                                        recursion_.n(),
                                        recursion_.n()});
    result.mean += model.observation_offset;
    result.covariance += next.template spread<typename Model::ObservationMatrix>(loadings, m);
    return result;
  }

 private:
  void require_size(Eigen::Index size) const {
    if (size != recursion_.m())
      detail::fail<InvalidArgument>(
          {"the observation at step ", steps(), " must be a vector of ", recursion_.m(), " components"});
  }

  /// The covariance of the first rows of `loadings` z.
  template <typename Matrix, typename Loadings>
  [[nodiscard]] Matrix spread(const Loadings& loadings, Eigen::Index size) const {
    if (is_impossible()) kalman::refuse_contradiction();
    Matrix result;
    result.resize(size, size);
    for (Eigen::Index j = 0; j < size; ++j) {
      for (Eigen::Index i = j; i < size; ++i) {
        T sum = 0;
        for (Eigen::Index k = 0; k < recursion_.n(); ++k)
          sum += loadings(i, k) * recursion_.factors().variance(k) * loadings(j, k);
        result(i, j) = result(j, i) = sum;
      }
    }
    return result;
  }

  kalman::Recursion<Model, false> recursion_;
};

}  // namespace sepset
