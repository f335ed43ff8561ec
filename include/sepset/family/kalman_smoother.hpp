#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "sepset/core/buffer.hpp"
#include "sepset/family/state_space/recursion.hpp"

namespace sepset {

template <LinearStateSpace Model>
class KalmanSmoother;

/// P(x[t] | all observations) for each step. Its views are valid while its storage is. A step that does not
/// exist is an `InvalidArgument`, and reading a contradiction's posterior an `ImpossibleEvidence`.
template <LinearStateSpace Model>
class SmoothedStates {
  using T = typename Model::Scalar;

 public:
  using VectorView = Eigen::Map<const typename Model::StateVector>;
  using MatrixView = Eigen::Map<const typename Model::StateMatrix>;

  [[nodiscard]] std::size_t size() const noexcept { return steps_; }
  [[nodiscard]] double log_likelihood() const noexcept { return log_likelihood_; }
  [[nodiscard]] bool is_impossible() const noexcept { return log_likelihood_ == -HUGE_VAL; }

  [[nodiscard]] VectorView mean(std::size_t step) const& { return {checked(step).mean, n_}; }
  [[nodiscard]] MatrixView covariance(std::size_t step) const& { return {checked(step).factor, n_, n_}; }
  /// Cov(x[step], x[step - 1])
  [[nodiscard]] MatrixView lag_covariance(std::size_t step) const& {
    if (step == 0) detail::fail<InvalidArgument>({"step 0 has no step before it"});
    return {checked(step).gain, n_, n_};
  }

  /// A temporary hands out copies, which cannot dangle.
  [[nodiscard]] typename Model::StateVector mean(std::size_t step) const&& { return mean(step); }
  [[nodiscard]] typename Model::StateMatrix covariance(std::size_t step) const&& { return covariance(step); }
  [[nodiscard]] typename Model::StateMatrix lag_covariance(std::size_t step) const&& {
    return lag_covariance(step);
  }

 private:
  friend KalmanSmoother<Model>;

  /// A step as the forward pass leaves it. The backward pass overwrites the first three by its answers.
  struct Record {
    T* mean;
    T* factor;
    T* gain;
    T* offset;
    T* repeats;  // If so, the matrices are those of the last step that does not.
    T* noise;
  };

  SmoothedStates(T* storage, std::size_t steps, Eigen::Index n) noexcept
      : storage_(storage), steps_(steps), n_(n) {}

  static constexpr std::size_t record_size(Eigen::Index n) noexcept {
    return static_cast<std::size_t>(3 * n * n + 2 * n + 1);
  }

  [[nodiscard]] SEPSET_INLINE Record record(std::size_t step) const noexcept {
    const Eigen::Index n = Model::states_at_compile_time == Eigen::Dynamic ? n_ : Model::states_at_compile_time;
    T* const first = storage_ + step * record_size(n);
    T* const matrices = first + 2 * n + 1;
    return {first, matrices, matrices + n * n, first + n, first + 2 * n, matrices + 2 * n * n};
  }

  [[nodiscard]] Record checked(std::size_t step) const {
    if (step >= steps_)
      detail::fail<InvalidArgument>({"there are ", steps_, " steps, so none at index ", step});
    if (is_impossible()) kalman::refuse_contradiction();
    return record(step);
  }

  detail::Buffer<T> owned_;
  T* storage_;
  std::size_t steps_;
  Eigen::Index n_;
  double log_likelihood_ = 0;
};

/// The Rauch-Tung-Striebel smoother, on the filter's factors. It owns a copy of the model, and its scratch
/// space, so it serves one thread.
template <LinearStateSpace Model>
class KalmanSmoother {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;
  using Matrix = typename Model::StateMatrix;
  using Vector = typename Model::StateVector;
  using States = SmoothedStates<Model>;
  using View = Eigen::Map<Matrix>;

 public:
  /// Throws `InvalidModel`.
  explicit KalmanSmoother(const Model& model) : forward_(model) {
    for (Matrix* matrix : {&spread_, &factor_, &gain_, &noise_, &first_, &second_, &third_})
      matrix->setZero(n(), n());
    shift_.setZero(n());
    moved_.setZero(n());
  }

  /// How many numbers `smooth` needs for so many steps: 3 n^2 + 2 n + 1 each.
  [[nodiscard]] std::size_t storage_size(std::size_t steps) const noexcept {
    return steps * States::record_size(n());
  }

  /// `observations` has a row for each step, in which NaN is missing. Throws `InvalidArgument` for a wrong
  /// shape or an infinity.
  template <ObservationsOf<Model> Rows>
  [[nodiscard]] States smooth(const Rows& observations) {
    detail::Buffer<T> storage;
    storage.make_room(storage_size(static_cast<std::size_t>(observations.rows())));
    States states = smooth(observations, {storage.data(), storage.size()});
    states.owned_ = std::move(storage);
    return states;
  }

  /// The same into the caller's storage. At fixed sizes it does not use the heap.
  template <ObservationsOf<Model> Rows>
  [[nodiscard]] States smooth(const Rows& observations, std::span<T> storage) {
    const auto steps = static_cast<std::size_t>(observations.rows());
    if (observations.cols() != forward_.m())
      detail::fail<InvalidArgument>({"the observations need a row for each step and ", forward_.m(),
                                     " columns, but have ", observations.cols()});
    if (storage.size() < storage_size(steps))
      detail::fail<InvalidArgument>({"smoothing ", steps, " steps needs storage for ", storage_size(steps),
                                     " numbers, not ", storage.size()});
    States states{storage.data(), steps, n()};
    forward_.reset();
    for (Size t = 0; t < observations.rows(); ++t) {
      const bool repeats = forward_.step([&](Size i) { return observations(t, i); });
      save(states.record(static_cast<std::size_t>(t)), repeats);
    }
    states.log_likelihood_ = forward_.log_likelihood();
    if (steps > 0) go_back(states);
    return states;
  }

 private:
  [[nodiscard]] Size n() const noexcept { return forward_.n(); }
  [[nodiscard]] View view(T* data) const noexcept { return {data, n(), n()}; }
  SEPSET_INLINE void copy(const T* from, T* to) const noexcept { std::copy_n(from, n() * n(), to); }

  SEPSET_INLINE void save(const typename States::Record& record, bool repeats) noexcept {
    *record.repeats = repeats ? 1 : 0;
    for (Size i = 0; i < n(); ++i) {
      record.mean[i] = forward_.mean()(i);
      record.offset[i] = forward_.mean()(n() + i);
    }
    if (repeats) return;
    for (Size j = 0; j < n(); ++j) {
      kernel::DenseLoops<T>::set_scaled(record.factor + j * n(), &forward_.factor()(0, j), 1, n());
      kernel::DenseLoops<T>::set_scaled(record.gain + j * n(), &forward_.factor()(n(), j), 1, n());
    }
    forward_.write_backward_noise(record.noise);
  }

  /// Takes the matrices of `step`, and returns the first step that has the same.
  std::size_t load(const States& states, std::size_t step) noexcept {
    while (*states.record(step).repeats != 0) --step;
    const auto record = states.record(step);
    copy(record.factor, factor_.data());
    copy(record.gain, gain_.data());
    copy(record.noise, noise_.data());
    return step;
  }

  /// `shift_` and `spread_` are the mean and covariance of z[t] given all observations.
  SEPSET_NOINLINE void go_back(const States& states) noexcept {
    shift_.setZero();
    spread_.setZero();
    for (Size i = 0; i < n(); ++i) spread_(i, i) = forward_.variances()(i);
    std::size_t first = load(states, states.size() - 1);
    bool is_steady = false;
    for (std::size_t t = states.size(); t-- > 0;) {
      const auto record = states.record(t);
      dense::multiply_into(moved_, factor_, shift_);
      for (Size i = 0; i < n(); ++i) record.mean[i] += moved_(i);
      dense::multiply_into(moved_, gain_, shift_);
      for (Size i = 0; i < n(); ++i) shift_(i) = moved_(i) + record.offset[i];
      if (is_steady && t > first) {
        std::copy_n(states.record(t + 1).factor, 2 * n() * n(), record.factor);
        continue;
      }
      multiply(first_.data(), factor_, spread_, false);
      multiply(record.factor, first_, factor_, true);
      mirror(record.factor);
      if (t == 0) break;
      multiply(second_.data(), first_, gain_, true);
      is_steady = step_spread() && t > first;
      if (t == first) first = load(states, t - 1);
      multiply(record.gain, second_, factor_, true);
    }
  }

  /// Returns whether it stayed the same but for rounding.
  bool step_spread() noexcept {
    multiply(first_.data(), gain_, spread_, false);
    multiply(third_.data(), first_, gain_, true);
    const T tolerance = static_cast<T>(4 + 2 * n()) * std::numeric_limits<T>::epsilon();
    kernel::DenseLoops<T>::add_scaled(third_.data(), noise_.data(), 1, n() * n());
    bool is_same = true;
    for (Size j = 0; j < n() && is_same; ++j) {
      for (Size i = j; i < n() && is_same; ++i) {
        const T change = third_(i, j) - spread_(i, j);
        is_same = change * change <= tolerance * tolerance * third_(i, i) * third_(j, j);
      }
    }
    spread_.swap(third_);
    return is_same;
  }

  void multiply(T* out, const Matrix& a, const Matrix& b, bool transposes) const noexcept {
    transposes ? dense::multiply_into(view(out), a, b.transpose()) : dense::multiply_into(view(out), a, b);
  }

  void mirror(T* matrix) const noexcept {
    for (Size j = 0; j < n(); ++j) {
      for (Size i = 0; i < j; ++i) matrix[i + j * n()] = matrix[j + i * n()];
    }
  }

  kalman::Recursion<Model, true> forward_;
  Matrix spread_, factor_, gain_, noise_, first_, second_, third_;
  Vector shift_, moved_;
};

/// `KalmanSmoother{model}.smooth(observations)`
template <LinearStateSpace Model, ObservationsOf<Model> Rows>
[[nodiscard]] SmoothedStates<Model> smooth(const Model& model, const Rows& observations) {
  return KalmanSmoother<Model>{model}.smooth(observations);
}

}  // namespace sepset
