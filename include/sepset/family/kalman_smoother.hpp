#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/core/buffer.hpp"
#include "sepset/family/state_space/recursion.hpp"
#include "sepset/kernel/dense/transpose.hpp"

namespace sepset {

template <LinearStateSpace Model>
class KalmanSmoother;

/// P(x[t] | all observations) for each step. Its views are valid while its storage is. A step that does not
/// exist is an `InvalidArgument`, and reading a contradiction's posterior an `ImpossibleEvidence`.
template <LinearStateSpace Model>
class SmoothedStates {
  using T = typename Model::Scalar;

 public:
  /// A mean, in place.
  using VectorView = Eigen::Map<const typename Model::StateVector>;
  /// A covariance, in place.
  using MatrixView = Eigen::Map<const typename Model::StateMatrix>;

  /// The number of steps.
  [[nodiscard]] std::size_t size() const noexcept { return steps_; }
  /// The log density of all observations.
  [[nodiscard]] double log_evidence() const noexcept { return log_evidence_; }
  /// Whether the observations contradict a part of the model that has no noise.
  [[nodiscard]] bool is_impossible() const noexcept { return log_evidence_ == -HUGE_VAL; }

  /// E[x[step]]
  [[nodiscard]] VectorView mean(std::size_t step) const& { return {checked(step).mean, n_}; }
  /// Cov(x[step])
  [[nodiscard]] MatrixView covariance(std::size_t step) const& { return {checked(step).factor, n_, n_}; }
  /// Cov(x[step], x[step - 1])
  [[nodiscard]] MatrixView lag_covariance(std::size_t step) const& {
    if (step == 0) detail::fail<InvalidArgument>({"step 0 has no step before it"});
    return {checked(step).gain, n_, n_};
  }

  /// A temporary hands out copies, which cannot dangle.
  [[nodiscard]] typename Model::StateVector mean(std::size_t step) const&& { return mean(step); }
  /// Likewise.
  [[nodiscard]] typename Model::StateMatrix covariance(std::size_t step) const&& { return covariance(step); }
  /// Likewise.
  [[nodiscard]] typename Model::StateMatrix lag_covariance(std::size_t step) const&& {
    return lag_covariance(step);
  }

 private:
  friend KalmanSmoother<Model>;

  /// A step as the forward pass leaves it. The backward pass overwrites the first three by its answers.
  struct Record {
    T* mean;
    T* factor;  // L below the diagonal, and the upper half of the backward noise.
    T* gain;
    T* offset;
    T* repeats;  // If so, the matrices are those of the last step that does not.
  };

  SmoothedStates(T* storage, std::size_t steps, Eigen::Index n) noexcept
      : storage_(storage), steps_(steps), n_(n) {}

  static constexpr std::size_t record_size(Eigen::Index n) noexcept {
    return static_cast<std::size_t>(2 * n * n + 2 * n + 1);
  }

  [[nodiscard]] SEPSET_INLINE Record record(std::size_t step) const noexcept {
    const Eigen::Index n = Model::states_at_compile_time == Eigen::Dynamic ? n_ : Model::states_at_compile_time;
    T* const first = storage_ + step * record_size(n);
    T* const matrices = first + 2 * n + 1;
    return {first, matrices, matrices + n * n, first + n, first + 2 * n};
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
  double log_evidence_ = 0;
};

/// The Rauch-Tung-Striebel smoother, on the filter's factors. It owns a copy of the model, and its scratch
/// space, so it serves one thread.
template <LinearStateSpace Model>
class KalmanSmoother {
  using T = typename Model::Scalar;
  using Size = Eigen::Index;
  using Loops = kernel::DenseLoops<T>;
  static constexpr int fixed = Model::states_at_compile_time;
  using Matrix = kalman::Columns<T, fixed, fixed>;
  using States = SmoothedStates<Model>;

 public:
  /// Throws `InvalidModel`.
  explicit KalmanSmoother(const Model& model) : forward_(model) {
    for (Size i = 0; i < n(); ++i) factor_(i, i) = 1;
  }

  /// How many numbers `smooth` needs for so many steps: 2 n^2 + 2 n + 1 each.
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
    states.log_evidence_ = forward_.log_evidence();
    if (steps > 0) go_back(states);
    return states;
  }

 private:
  [[nodiscard]] Size n() const noexcept { return forward_.n(); }
  [[nodiscard]] Size height() const noexcept { return kalman::padded_height<fixed>(n()); }
  [[nodiscard]] Matrix square() const { return {height(), n()}; }

  /// Of a column, the part below the diagonal.
  SEPSET_INLINE void copy_lower(T* to, const T* from, Size j) const noexcept {
    Loops::set_scaled(to + j + 1, from + j + 1, 1, n() - j - 1);
  }

  SEPSET_INLINE void save(const typename States::Record& record, bool repeats) noexcept {
    *record.repeats = repeats ? 1 : 0;
    for (Size i = 0; i < n(); ++i) {
      record.mean[i] = forward_.mean()[i];
      record.offset[i] = forward_.mean()[n() + i];
    }
    if (repeats) return;
    auto& factors = forward_.factors();
    factors.write_backward_noise(record.factor);
    for (Size j = 0; j < n(); ++j) {
      copy_lower(record.factor + j * n(), factors.factor().column(j), j);
      Loops::set_scaled(record.gain + j * n(), &factors.factor()(n(), j), 1, n());
    }
  }

  /// Takes the matrices of `step`, and returns the first step that has the same.
  std::size_t load(const States& states, std::size_t step) noexcept {
    while (*states.record(step).repeats != 0) --step;
    const auto record = states.record(step);
    for (Size j = 0; j < n(); ++j) {
      Loops::set_scaled(noise_.column(j), record.factor + j * n(), 1, n());
      copy_lower(factor_.column(j), record.factor + j * n(), j);
      Loops::set_scaled(gain_.column(j), record.gain + j * n(), 1, n());
    }
    settling_.restart();
    return step;
  }

  /// `shift_` and `spread_` are the mean and covariance of z[t] given all observations.
  SEPSET_NOINLINE void go_back(const States& states) noexcept {
    using kernel::Zeros;
    shift_.clear();
    spread_.clear();
    for (Size i = 0; i < n(); ++i) spread_(i, i) = forward_.factors().variance(i);
    std::size_t first = load(states, states.size() - 1);
    bool is_steady = false;
    for (std::size_t t = states.size(); t-- > 0;) {
      const auto record = states.record(t);
      multiply({moved_.target(), factor_.view(), shift_.view(), height(), n(), 1});
      for (Size i = 0; i < n(); ++i) record.mean[i] += moved_(i);
      multiply({moved_.target(), gain_.view(), shift_.view(), height(), n(), 1});
      for (Size i = 0; i < n(); ++i) shift_(i) = moved_(i) + record.offset[i];
      if (is_steady && t > first) {
        std::copy_n(states.record(t + 1).factor, 2 * n() * n(), record.factor);
        continue;
      }
      const auto upper = factor_.view().transposed();
      multiply({first_.target(), factor_.view(), spread_.view(), height(), n(), n()});
      multiply({{record.factor, 1, n()}, first_.view(), upper, n(), n(), n(), Zeros::below, true});
      mirror(record.factor, n());
      if (t == 0) break;
      multiply({second_.target(), first_.view(), gain_.view().transposed(), height(), n(), n()});
      step_spread();
      is_steady = t > first && has_settled();
      if (t == first) first = load(states, t - 1);
      multiply({{record.gain, 1, n()}, second_.view(), upper, n(), n(), n(), Zeros::below});
    }
  }

  void step_spread() noexcept {
    multiply({first_.target(), gain_.view(), spread_.view(), height(), n(), n()});
    multiply({spread_.target(), first_.view(), gain_.view().transposed(), height(), n(), n(),
              kernel::Zeros::none, true});
    Loops::add_scaled(spread_.column(0), noise_.column(0), 1, height() * n());
    mirror(spread_.column(0), height());
  }

  bool has_settled() noexcept {
    const auto is_near = [&](T tolerance) {
      for (Size j = 0; j < n(); ++j) {
        for (Size i = 0; i <= j; ++i) {
          const T change = spread_(i, j) - anchor_(i, j);
          if (!(change * change <= tolerance * tolerance * spread_(i, i) * spread_(j, j))) return false;
        }
      }
      return true;
    };
    return settling_.has_settled(n(), is_near,
                                 [&] { std::copy_n(spread_.column(0), height() * n(), anchor_.column(0)); });
  }

  SEPSET_INLINE static void multiply(const kernel::Product<T>& product) noexcept {
    kalman::multiply<fixed>(product);
  }
  SEPSET_INLINE void mirror(T* matrix, Size stride) const noexcept {
    kernel::mirror(matrix, static_cast<std::size_t>(n()), static_cast<std::size_t>(stride));
  }

  kalman::Recursion<Model, true> forward_;
  Matrix spread_ = square(), anchor_ = square();
  Matrix factor_ = square(), gain_ = square(), noise_ = square();
  Matrix first_ = square(), second_ = square();
  kalman::Columns<T, fixed, 1> shift_{n(), 1}, moved_{height(), 1};
  kalman::Settling<T> settling_;
};

/// `KalmanSmoother{model}.smooth(observations)`
template <LinearStateSpace Model, ObservationsOf<Model> Rows>
[[nodiscard]] SmoothedStates<Model> smooth(const Model& model, const Rows& observations) {
  return KalmanSmoother<Model>{model}.smooth(observations);
}

}  // namespace sepset
