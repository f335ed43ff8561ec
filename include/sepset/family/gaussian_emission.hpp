#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/family/emission/k_means.hpp"
#include "sepset/family/emission/normal.hpp"

namespace sepset {

/// Whether a Gaussian's dimensions are independent, or have any covariance.
enum class CovarianceKind : std::uint8_t { diagonal, full };

/// Each state emits a Gaussian vector. Data has a row for each observation, and NaN in a missing cell.
template <std::same_as<double> T = double>
class BasicGaussianEmission {
  using Matrix = RealMatrix<T>;
  using Normal = sequence::Normal<T>;

 public:
  /// A row for each observation.
  using Data = Matrix;

  /// Diagonal: both have a row for each state. Throws `InvalidModel` for a wrong shape or value.
  BasicGaussianEmission(const Matrix& means, const Matrix& variances)
      : BasicGaussianEmission(means, CovarianceKind::diagonal) {
    require_shape(variances, means.rows(), "the variances");
    for (State state = 0; state < state_count(); ++state) {
      for (Index d = 0; d < dimension(); ++d) normals_[state].spread.push_back(variances(state, d));
    }
    factorise();
  }

  /// Full: a symmetric, positive definite matrix for each state.
  BasicGaussianEmission(const Matrix& means, const std::vector<Matrix>& covariances)
      : BasicGaussianEmission(means, CovarianceKind::full) {
    if (covariances.size() != state_count())
      detail::fail<InvalidModel>(
          {"there are ", state_count(), " means, but ", covariances.size(), " covariances"});
    for (State state = 0; state < state_count(); ++state) take_covariance(state, covariances[state]);
    factorise();
  }

  /// A shape for learning: means of zero and variances of one.
  [[nodiscard]] static BasicGaussianEmission standard(Index states, Index dimension,
                                                      CovarianceKind kind = CovarianceKind::full) {
    BasicGaussianEmission made{zeros(states, dimension), kind};
    for (Normal& normal : made.normals_) {
      normal.spread.resize(kind == CovarianceKind::full ? std::size_t{dimension} * dimension : dimension);
      for (Index d = 0; d < dimension; ++d) normal.spread[normal.diagonal(d)] = 1;
    }
    made.factorise();
    return made;
  }

  /// The same emission, to each of whose variances learning adds this: scikit-learn's `reg_covar`.
  [[nodiscard]] BasicGaussianEmission with_added_variance(T variance) const {
    detail::require_option(variance >= 0 && variance < HUGE_VAL, "added variance", "finite and not negative",
                           variance);
    BasicGaussianEmission copy = *this;
    copy.added_variance_ = variance;
    return copy;
  }

  /// The number of hidden states.
  [[nodiscard]] Index state_count() const noexcept { return to_index(normals_.size()); }
  /// The number of columns of an observation.
  [[nodiscard]] Index dimension() const noexcept { return to_index(normals_[0].size()); }
  /// Of all states' covariances.
  [[nodiscard]] CovarianceKind kind() const noexcept { return kind_; }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const noexcept {
    const std::size_t size = dimension();
    return normals_.size() * (size + (size + normals_[0].spread.size()) / 2);
  }

  /// A row for each state.
  [[nodiscard]] Matrix means() const {
    return tabulated(state_count(), [&](State state, Index d) { return normals_[state].mean[d]; });
  }
  /// The covariances' diagonals, a row for each state.
  [[nodiscard]] Matrix variances() const {
    return tabulated(state_count(),
                     [&](State state, Index d) { return normals_[state].spread[normals_[state].diagonal(d)]; });
  }
  /// Throws `InvalidArgument` if there is no such state.
  [[nodiscard]] Matrix covariance(State state) const {
    if (state >= state_count())
      detail::fail<InvalidArgument>({"there are ", state_count(), " states, so none at index ", state});
    const Normal& own = normals_[state];
    return tabulated(dimension(), [&](Index row, Index d) {
      return own.is_full() ? own.spread[row * own.size() + d] : row == d ? own.spread[d] : 0;
    });
  }

  /// Throws `InvalidArgument` for the wrong number of columns, or a cell whose square would overflow.
  std::size_t check(const Data& data) const {
    if (data.cols() != dimension() && data.rows() > 0)
      detail::fail<InvalidArgument>({"the observations have ", data.cols(), " columns, not ", dimension()});
    for (Eigen::Index i = 0; i < data.size(); ++i) {
      if (std::abs(data.data()[i]) > 1e150)
        detail::fail<InvalidArgument>({"observation ", i % data.rows(), " holds ", data.data()[i],
                                       " in column ", i / data.rows(), "; the limit is 1e150"});
    }
    return static_cast<std::size_t>(data.rows());
  }

  /// See `Emission`.
  void log_densities(const Data& data, const EmissionBlock& block) const {
    sequence::Points<T> points{data, block};
    const kernel::CaseTable all = points.table();
    const std::size_t slice = kind_ == CovarianceKind::full
                                  ? all.length
                                  : std::max<std::size_t>(cached_numbers / all.size / 32, 1) * 32;
    for (std::size_t first = 0; first < all.length; first += slice) {
      for (State state = 0; state < state_count(); ++state)
        normals_[state].write_logs(points, all.cases(first, slice), block[state] + first);
    }
    for (State state = 0; state < state_count(); ++state) {
      normals_[state].write_gap_logs(points, block[state]);
      std::fill(block[state] + block.count, block[state] + all.length, 0);
    }
  }

  /// See `SampledEmission`.
  [[nodiscard]] Data sample(std::span<const State> states, RandomStream& random) const {
    Data data(static_cast<Eigen::Index>(states.size()), Eigen::Index{dimension()});
    for (std::size_t i = 0; i < states.size(); ++i)
      normals_[states[i]].sample(random, data.data() + i, states.size());
    return data;
  }

  /// See `LearnableEmission`.
  [[nodiscard]] std::size_t statistic_count() const noexcept { return offset(state_count()); }

  /// See `LearnableEmission`.
  void accumulate(const Data& data, const EmissionBlock& weights, std::span<T> sums) const {
    sequence::Points<T> points{data, weights};
    EmissionBlock left = weights;
    kernel::Rows<T> copy;
    if (!points.absent.empty() || !points.partial.empty()) {
      copy.assign(weights[0], weights[state_count()]);
      left.values = copy.data();
      for (State state = 0; state < state_count(); ++state)
        normals_[state].add_gaps(points, left[state], &sums[offset(state)]);
    }
    const std::size_t slice =
        kind_ == CovarianceKind::full ? dimension() : cached_numbers / sequence::block_steps;
    for (std::size_t first = 0; first < dimension(); first += slice) {
      for (State state = 0; state < state_count(); ++state)
        normals_[state].add_moments(points, first, slice, left[state], &sums[offset(state)]);
    }
  }

  /// See `LearnableEmission`.
  void maximise(std::span<const T> sums) {
    std::vector<T> weights(state_count());
    for (State state = 0; state < state_count(); ++state) {
      if (!(sums[offset(state)] > sequence::negligible_count)) continue;
      weights[state] = sums[offset(state)];
      normals_[state].estimate(&sums[offset(state)], added_variance_);
    }
    factorise(weights);
  }

  /// By k-means++.
  void randomise(std::span<const Data> data, RandomStream& random) {
    const sequence::KMeans<T> clusters{data, dimension(), state_count(), random};
    for (Normal& normal : normals_) std::fill(normal.spread.begin(), normal.spread.end(), 0);
    for (Index d = 0; d < dimension(); ++d) {
      const T variance = clusters.variance(d) + added_variance_;
      for (State state = 0; state < state_count(); ++state) {
        normals_[state].mean[d] = clusters.centre(state, d);
        normals_[state].spread[normals_[state].diagonal(d)] = variance;
      }
    }
    factorise(std::vector<T>(state_count(), 1));
  }

 private:
  /// All diagonal states work on one slice of the observations while it is in the nearest cache.
  static constexpr std::size_t cached_numbers = 3072;

  BasicGaussianEmission(const Matrix& means, CovarianceKind kind) : kind_(kind) {
    if (means.size() == 0) detail::fail<InvalidModel>({"the means must not be empty"});
    normals_.resize(static_cast<std::size_t>(means.rows()));
    for (State state = 0; state < state_count(); ++state) {
      for (Eigen::Index d = 0; d < means.cols(); ++d) {
        if (!std::isfinite(means(state, d)))
          detail::fail<InvalidModel>(
              {"the mean of state ", state, " holds ", means(state, d), " in column ", d});
        normals_[state].mean.push_back(means(state, d));
      }
    }
  }

  static Matrix zeros(Index rows, Index columns) {
    Matrix made(Eigen::Index{rows}, Eigen::Index{columns});
    std::fill_n(made.data(), made.size(), 0);
    return made;
  }

  template <typename Entry>
  [[nodiscard]] Matrix tabulated(Index rows, const Entry& entry) const {
    Matrix made = zeros(rows, dimension());
    for (Index row = 0; row < rows; ++row) {
      for (Index d = 0; d < dimension(); ++d) made(row, d) = entry(row, d);
    }
    return made;
  }

  [[nodiscard]] std::size_t offset(State state) const noexcept { return state * normals_[0].statistic_count(); }

  void require_shape(const Matrix& matrix, Eigen::Index rows, const char* name) const {
    if (matrix.rows() != rows || matrix.cols() != dimension())
      detail::fail<InvalidModel>(
          {name, " are ", matrix.rows(), " by ", matrix.cols(), ", not ", rows, " by ", dimension()});
  }

  void take_covariance(State state, const Matrix& matrix) {
    require_shape(matrix, dimension(), "the covariances");
    for (Index row = 0; row < dimension(); ++row) {
      for (Index d = 0; d < dimension(); ++d) {
        const T scale = std::sqrt(std::abs(matrix(row, row))) * std::sqrt(std::abs(matrix(d, d)));
        if (d < row && !(std::abs(matrix(row, d) - matrix(d, row)) <= 1e-8 * scale))
          detail::fail<InvalidModel>(
              {"the covariance of state ", state, " is not symmetric and finite at (", row, ", ", d, ")"});
        normals_[state].spread.push_back(matrix(std::max(row, d), std::min(row, d)));
      }
    }
  }

  struct Floor {
    T variance = 0;
    /// Then it stops a variance from falling, but raises none: that would cost likelihood, and merge the narrow
    /// states whenever another one takes in an outlier.
    bool is_pooled = false;
  };

  /// Learning passes the states' weights, and gets variances that are raised to their floors.
  void factorise(const std::vector<T>& weights = {}) {
    std::vector<Floor> shared;
    for (Index d = 0; d < dimension() && !weights.empty(); ++d) shared.push_back(floor_of(d, weights));
    for (State state = 0; state < state_count(); ++state) {
      const Normal& own = normals_[state];
      std::vector<T> floors;
      for (Index d = 0; d < shared.size(); ++d) {
        const T least = std::min(shared[d].variance, shared[d].is_pooled ? own.unexplained(d) : HUGE_VAL);
        floors.push_back(std::max({least, rounding(own.mean[d]), std::numeric_limits<T>::min()}));
      }
      if (const std::size_t d = normals_[state].factorise(floors); d < dimension())
        detail::fail<InvalidModel>(
            {"the covariance of state ", state, " is not finite and positive definite at column ", d});
    }
  }
  /// The variance that is lost in rounding a number of this size.
  static T rounding(T size) noexcept {
    return std::pow(std::numeric_limits<T>::epsilon() * std::min(std::abs(size), 1e150), 2);
  }
  /// The least variance in a column. It follows the data's own scale: the pooled variance within states, or
  /// else the distance between them, or else the size of the column's one value. So a state that holds only a
  /// far outlier does not widen the others.
  [[nodiscard]] Floor floor_of(Index d, const std::vector<T>& weights) const {
    const T total = std::accumulate(weights.begin(), weights.end(), T{0});
    if (total == 0) return {};
    T pooled = 0;
    T low = HUGE_VAL;
    T high = -HUGE_VAL;
    for (State state = 0; state < state_count(); ++state) {
      if (weights[state] == 0) continue;
      const Normal& own = normals_[state];
      if (const T variance = own.spread[own.diagonal(d)]; variance > rounding(2 * own.mean[d]))
        pooled += weights[state] / total * variance;
      low = std::min(low, own.mean[d]);
      high = std::max(high, own.mean[d]);
    }
    if (pooled > 0) return {1e-10 * pooled, true};
    const T size = std::max(std::abs(low), std::abs(high));
    if (const T range = std::pow(high - low, 2); range > rounding(size)) return {1e-24 * range};
    return {1e-10 * (size > 0 ? size * size : 1)};
  }

  CovarianceKind kind_;
  std::vector<Normal> normals_;
  T added_variance_ = 0;
};
/// A Gaussian emission in `double`.
using GaussianEmission = BasicGaussianEmission<>;

}  // namespace sepset
