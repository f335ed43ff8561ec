#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/core/progress.hpp"
#include "sepset/family/kalman_smoother.hpp"
#include "sepset/family/state_space/regression.hpp"
#include "sepset/learn/iteration_report.hpp"

namespace sepset {

/// Which members of a `StateSpaceModel` EM changes. Each flag has the name of its member.
struct LearnedParameters {
  bool transition = false;
  bool process_noise = true;
  bool emission = false;
  bool observation_noise = true;
  bool initial_mean = false;
  bool initial_covariance = false;
  bool state_offset = false;
  bool observation_offset = false;
};

/// For EM on a `StateSpaceModel`.
struct StateSpaceOptions {
  /// By default, the two noises.
  LearnedParameters learned{};
  /// Whether the covariances that are learned are kept diagonal.
  bool diagonal = false;
  /// Converged means that an iteration raised the log-likelihood by less than this for each step. It is small
  /// because EM crawls near the best variances.
  double tolerance = 1e-11;
  /// It stops there, converged or not.
  std::size_t max_iterations = 2000;
  /// Threads take whole sequences; zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the objective: the log-likelihood before the update.
  ProgressCallback progress{};
  /// If given, it is told how the run ended.
  IterationReport* report = nullptr;
};

namespace kalman {

/// The E-step's sums over some sequences.
template <LinearStateSpace Model, std::same_as<double> T = double>
class Expectations {
  using Matrix = RealMatrix<T>;
  using Size = Eigen::Index;

 public:
  /// The states are measured from `centre`, which keeps the slopes apart from the offsets. It has a column
  /// for the transition and one for the emission, which is zero if that offset is fixed.
  Expectations(const Model& model, const Matrix& centre)
      : model_(&model),
        centre_(&centre),
        initial_(n(), 0),
        moves_(n(), n()),
        sensor_(m(), n()),
        pairs_(Matrix::Zero(2 * n(), 2 * n())) {}

  double log_likelihood = 0;

  template <typename Rows>
  void add(const Rows& observations, const SmoothedStates<Model>& states) {
    log_likelihood += states.log_evidence();
    std::vector<T> u(static_cast<std::size_t>(std::max(n(), m()) + n() + 1));
    std::vector<bool> is_seen(static_cast<std::size_t>(m()));
    Pattern* pattern = nullptr;
    for (std::size_t t = 0; t < states.size(); ++t) {
      const auto mean = states.mean(t);
      const auto covariance = states.covariance(t);
      const auto seen = [&](Size i) { return observations(static_cast<Size>(t), i); };
      for (Size i = 0; i < m(); ++i) {
        if (is_seen[static_cast<std::size_t>(i)] != std::isnan(seen(i))) continue;
        is_seen[static_cast<std::size_t>(i)].flip();
        pattern = nullptr;
      }
      if (pattern == nullptr) pattern = &patterns_.try_emplace(is_seen, m(), n()).first->second;
      pattern->part.add_mean(stack(u.data(), seen, model_->emission, model_->observation_offset, mean, 1));
      add_block(pattern->covariance, 0, 0, covariance);
      if (t == 0) {
        for (Size i = 0; i <= n(); ++i) u.data()[i] = i < n() ? mean(i) - model_->initial_mean(i) : 1;
        initial_.add_mean(u.data());
        add_block(initial_.moments, 0, 0, covariance);
        continue;
      }
      moves_.add_mean(stack(u.data(), mean, model_->transition, model_->state_offset, states.mean(t - 1), 0));
      add_block(pairs_, 0, 0, covariance);
      add_block(pairs_, 0, n(), states.lag_covariance(t));
      add_block(pairs_, n(), n(), states.covariance(t - 1));
    }
  }

  /// Turns the summed covariances of states into those of residuals.
  void finish() {
    for (Size i = 0; i < n() * n(); ++i) pairs_(n() + i % n(), i / n()) = pairs_(i / n(), n() + i % n());
    Matrix map = Matrix::Identity(2 * n() + 1, 2 * n());
    add_block(map, 0, n(), model_->transition, -1);
    moves_.add_mapped(map, pairs_);
    map.setZero(m() + n() + 1, n());
    add_block(map, 0, 0, model_->emission, -1);
    for (Size i = 0; i < n(); ++i) map(m() + i, i) = 1;
    const Matrix noise = widened(model_->observation_noise);
    for (auto& [is_seen, pattern] : patterns_) {
      // Steps without any observation say nothing of the sensor.
      if (std::find(is_seen.begin(), is_seen.end(), true) == is_seen.end()) continue;
      pattern.part.add_mapped(map, pattern.covariance);
      sensor_.add_incomplete(pattern.part, is_seen, noise);
    }
    patterns_.clear();
  }

  void merge(const Expectations& other) {
    log_likelihood += other.log_likelihood;
    initial_.moments += other.initial_.moments;
    moves_.moments += other.moves_.moments;
    sensor_.moments += other.sensor_.moments;
  }

  /// The M-step.
  [[nodiscard]] Model best(const Model& start, const StateSpaceOptions& options) {
    Model next = *model_;
    const LearnedParameters& learned = options.learned;
    const auto improve = [&](Regression<T>& sums, auto& slopes, auto& offset, auto& noise,
                             const auto& first_noise, bool moves_slopes, bool moves_offset, bool moves_noise) {
      using Scalar = typename Model::Scalar;
      if (sums.count() == 0) return;
      const Matrix change = sums.improve(moves_slopes, moves_offset);
      for (Size i = 0; i < sums.targets; ++i) {
        T shift = change(change.rows() - 1, i);
        for (Size j = 0; j + 1 < change.rows(); ++j) {
          slopes(i, j) += static_cast<Scalar>(change(j, i));
          shift -= change(j, i) * (*centre_)(j, &sums == &moves_ ? 0 : 1);
        }
        offset(i) += static_cast<Scalar>(shift);
      }
      if (!moves_noise) return;
      const Matrix covariance =
          sums.noise(widened(first_noise), options.diagonal, std::numeric_limits<Scalar>::epsilon());
      for (Size i = 0; i < noise.size(); ++i) noise(i) = static_cast<Scalar>(covariance(i));
    };
    improve(initial_, next.transition, next.initial_mean, next.initial_covariance, start.initial_covariance,
            false, learned.initial_mean, learned.initial_covariance);
    improve(moves_, next.transition, next.state_offset, next.process_noise, start.process_noise,
            learned.transition, learned.state_offset, learned.process_noise);
    improve(sensor_, next.emission, next.observation_offset, next.observation_noise, start.observation_noise,
            learned.emission, learned.observation_offset, learned.observation_noise);
    return next;
  }

 private:
  /// The steps at which the same components are present.
  struct Pattern {
    Pattern(Size m, Size n) : part(m, n), covariance(Matrix::Zero(n, n)) {}
    Regression<T> part;
    Matrix covariance;
  };

  [[nodiscard]] Size n() const noexcept { return model_->state_size(); }
  [[nodiscard]] Size m() const noexcept { return model_->observation_size(); }

  template <typename Block>
  static void add_block(Matrix& sum, Size row, Size column, const Block& block, T scale = 1) noexcept {
    for (Size j = 0; j < block.cols(); ++j) {
      for (Size i = 0; i < block.rows(); ++i) sum(row + i, column + j) += scale * block(i, j);
    }
  }

  template <typename Narrow>
  static Matrix widened(const Narrow& narrow) {
    Matrix wide = Matrix::Zero(narrow.rows(), narrow.cols());
    add_block(wide, 0, 0, narrow);
    return wide;
  }

  /// u = [residual; x - centre; 1], with zero for a missing target.
  template <typename Target, typename Slopes, typename Offset, typename X>
  const T* stack(T* u, const Target& target, const Slopes& slopes, const Offset& offset, const X& x,
                 Size equation) const noexcept {
    for (Size i = 0; i < slopes.rows(); ++i) {
      T residual = T{target(i)} - offset(i);
      for (Size j = 0; j < n(); ++j) residual -= T{slopes(i, j)} * x(j);
      u[i] = std::isnan(residual) ? 0 : residual;
    }
    for (Size j = 0; j < n(); ++j) u[slopes.rows() + j] = x(j) - (*centre_)(j, equation);
    u[slopes.rows() + n()] = 1;
    return u;
  }

  const Model* model_;
  const Matrix* centre_;
  Regression<T> initial_, moves_, sensor_;
  Matrix pairs_;  // The summed covariance of [x[t]; x[t-1]].
  std::map<std::vector<bool>, Pattern> patterns_;
};

template <LinearStateSpace Model, typename Rows,
          typename Matrix = RealMatrix<std::common_type_t<typename Model::Scalar, double>>>
Model run_em(const Model& given, std::span<const Rows> sequences, const StateSpaceOptions& options) {
  detail::require_option(options.tolerance >= 0, "tolerance", "at least 0", options.tolerance);
  detail::require_option(options.max_iterations > 0, "max_iterations", "at least 1", 0);
  const Model start = given.checked();
  Model model = start;
  double steps = 0;
  Matrix centre = Matrix::Zero(model.state_size(), 2);
  for (const Rows& rows : sequences) {
    if (steps == 0 && rows.rows() > 0 && (options.learned.state_offset || options.learned.observation_offset)) {
      const auto mean = smooth(model, rows).mean(0);
      for (Eigen::Index i = 0; i < mean.size(); ++i) {
        centre(i, 0) = options.learned.state_offset ? mean(i) : 0;
        centre(i, 1) = options.learned.observation_offset ? mean(i) : 0;
      }
    }
    steps += static_cast<double>(rows.rows());
  }
  if (steps == 0) detail::fail<InvalidArgument>({"a state-space model cannot be fitted to no steps"});
  // The blocks do not depend on the threads, and so neither do the sums.
  std::vector<detail::Buffer<typename Model::Scalar>> storage(std::min<std::size_t>(sequences.size(), 16));
  IterationReport report{.objective = -HUGE_VAL};
  for (bool goes = true; goes && !report.converged && report.iterations < options.max_iterations;) {
    std::vector<Expectations<Model>> sums(storage.size(), {model, centre});
    parallel_for(sums.size(), options.threads, [&](std::size_t block, std::size_t end) {
      for (KalmanSmoother<Model> smoother{model}; block < end; sums[block++].finish()) {
        for (std::size_t i = block; i < sequences.size(); i += sums.size()) {
          storage[block].make_room(smoother.storage_size(static_cast<std::size_t>(sequences[i].rows())));
          sums[block].add(sequences[i],
                          smoother.smooth(sequences[i], {storage[block].data(), storage[block].size()}));
        }
      }
    });
    for (std::size_t block = 1; block < sums.size(); ++block) sums[0].merge(sums[block]);
    const double earlier = std::exchange(report.objective, sums[0].log_likelihood);
    report.converged = report.objective - earlier <= options.tolerance * steps;
    model = sums[0].best(start, options);
    goes = detail::goes_on(options.progress, ++report.iterations, report.objective);
  }
  if (options.report != nullptr) *options.report = report;
  return model;
}

}  // namespace kalman

/// EM from the model's numbers, on a row for each step, in which NaN is missing. A noise keeps its rank, so a
/// zero variance stays. Throws as `smooth` does, and `InvalidArgument` if there are no steps.
template <LinearStateSpace Model, ObservationsOf<Model> Rows>
[[nodiscard]] Model fit(const Model& model, const Rows& observations, const StateSpaceOptions& options = {}) {
  return kalman::run_em(model, std::span<const Rows>{&observations, 1}, options);
}

/// The same on independent sequences, of any lengths.
template <LinearStateSpace Model, ObservationsOf<Model> Rows>
[[nodiscard]] Model fit(const Model& model, const std::vector<Rows>& sequences,
                        const StateSpaceOptions& options = {}) {
  return kalman::run_em(model, std::span<const Rows>{sequences}, options);
}

}  // namespace sepset
