#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/kernel/dense/loops.hpp"
#include "sepset/learn/iteration_report.hpp"

namespace sepset {

/// The options of `fit` for an undirected model.
struct LogLinearOptions {
  /// The mean log-likelihood of a row loses `l1` |w| + `l2` w^2 / 2 for each log potential w.
  double l1 = 0;
  double l2 = 0;  ///< See `l1`.
  /// Converged means that no derivative is larger: without penalties, that no moment differs by more.
  double tolerance = 1e-6;
  std::size_t max_iterations = 1000;  ///< Steps, or for proportional fitting sweeps over the factors.
  /// For the chains of contrastive divergence, and the noise that tells a hidden variable's states apart.
  std::uint64_t seed = 0;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the largest derivative.
  ProgressCallback progress{};
  /// Its objective is the mean log-likelihood or pseudolikelihood less the penalties; for contrastive
  /// divergence, which knows neither, NaN.
  IterationReport* report = nullptr;

  /// Throws `InvalidArgument` for a penalty that is negative or not finite.
  void check() const {
    detail::require_option(l1 >= 0 && l1 < HUGE_VAL, "l1", "finite and not negative", l1);
    detail::require_option(l2 >= 0 && l2 < HUGE_VAL, "l2", "finite and not negative", l2);
  }
};

namespace learning {

/// Limited-memory BFGS, orthant-wise for the L1 penalty (Andrew and Gao).
/// `loss(weights, gradient)` returns the smooth loss and writes its gradient.
template <typename Loss>
class Lbfgs {
  using Vector = std::vector<double>;
  using Number = std::invoke_result_t<const Loss&, std::span<const double>, std::span<double>>;

 public:
  /// The weights before `first_penalised` have no penalty.
  Lbfgs(const Loss& loss, const LogLinearOptions& options, std::size_t first_penalised = 0)
      : loss_(loss), options_(options), first_penalised_(first_penalised) {}

  IterationReport minimise(Vector& weights) {
    point_.weights = std::move(weights);
    evaluate(point_);
    IterationReport report;
    while (true) {
      const double largest = find_slope();
      report.converged = largest <= options_.tolerance;
      if (report.iterations > 0 && !detail::goes_on(options_.progress, report.iterations, largest)) break;
      if (report.converged || report.iterations == options_.max_iterations) break;
      ++report.iterations;
      if (step()) continue;
      if (history_.empty()) break;
      history_.clear();
    }
    weights = std::move(point_.weights);
    report.objective = -point_.value;
    return report;
  }

  /// The loss with its penalties at the present weights, also during a call of `progress`.
  [[nodiscard]] double value() const noexcept { return point_.value; }

 private:
  struct Point {
    Vector weights;
    Vector gradient;  // Of all but the L1 penalty.
    double value = 0;
  };
  struct Change {
    Vector weights;
    Vector gradient;
    double product = 0;
  };

  /// out = keep a + scale b, and returns out . other. With many weights a pass costs its memory traffic, so the
  /// two share one.
  static double blend(Vector& out, double keep, const Vector& a, double scale, const Vector& b,
                      const Vector& other) noexcept {
    out.resize(a.size());
    return kernel::DenseLoops<Number>::blend(out.data(), keep, a.data(), scale, b.data(), other.data(),
                                             std::ssize(a));
  }
  [[nodiscard]] double l1(std::size_t i) const noexcept { return i < first_penalised_ ? 0 : options_.l1; }

  void evaluate(Point& point) const {
    point.gradient.assign(point.weights.size(), 0);
    point.value = loss_(std::span<const double>{point.weights}, std::span<double>{point.gradient});
    double penalty = 0;
    const double lasso = options_.l1;
    const double ridge = options_.l2;
    for (std::size_t i = first_penalised_; i < point.weights.size(); ++i) {
      penalty += lasso * std::abs(point.weights[i]) + ridge * point.weights[i] * point.weights[i] / 2;
      point.gradient[i] += ridge * point.weights[i];
    }
    point.value += penalty;
  }

  /// The subgradient nearest to zero. Returns its largest magnitude.
  double find_slope() {
    slope_ = point_.gradient;
    for (std::size_t i = 0; i < slope_.size() && options_.l1 > 0; ++i) {
      const double weight = point_.weights[i];
      slope_[i] += weight != 0 ? std::copysign(l1(i), weight) : -std::clamp(slope_[i], -l1(i), l1(i));
    }
    double largest = 0;
    for (const double entry : slope_) largest = std::max(largest, std::abs(entry));
    return largest;
  }

  /// The two-loop recursion. Each pass also takes the product that the next one needs.
  void find_ascent() {
    const std::size_t count = history_.size();
    double product = blend(direction_, 1, slope_, 0, slope_, count == 0 ? slope_ : history_.back().weights);
    if (count == 0) blend(direction_, 1 / std::max(1.0, std::sqrt(product)), slope_, 0, slope_, slope_);
    Vector shares(count);
    for (std::size_t i = count; i-- > 0;) {
      const double scale = i == 0 ? latest_scale_ : 1;
      shares[i] = product / history_[i].product;
      product = blend(direction_, scale, direction_, -scale * shares[i], history_[i].gradient,
                      i == 0 ? history_[0].gradient : history_[i - 1].weights);
    }
    for (std::size_t i = 0; i < count; ++i) {
      product = blend(direction_, 1, direction_, shares[i] - product / history_[i].product, history_[i].weights,
                      i + 1 < count ? history_[i + 1].gradient : direction_);
    }
  }

  /// A backtracking line search, in which no penalised weight crosses zero. Says whether it gained.
  bool step() {
    find_ascent();
    for (int halvings = 0; halvings < 30; ++halvings) {
      blend(next_.weights, 1, point_.weights, -std::ldexp(1.0, -halvings), direction_, direction_);
      for (std::size_t i = first_penalised_; i < slope_.size() && options_.l1 > 0; ++i) {
        if (next_.weights[i] * (point_.weights[i] != 0 ? point_.weights[i] : -slope_[i]) <= 0)
          next_.weights[i] = 0;
      }
      evaluate(next_);
      const double expected = blend(spare_.weights, 1, next_.weights, -1, point_.weights, slope_);
      if (!(next_.value < point_.value + 1e-4 * std::min(0.0, expected))) continue;
      remember();
      std::swap(point_, next_);
      return true;
    }
    return false;
  }

  /// Keeps the change from `point_` to `next_`, and takes the oldest one's storage for the next.
  void remember() {
    spare_.product = blend(spare_.gradient, 1, next_.gradient, -1, point_.gradient, spare_.weights);
    if (!(spare_.product > 0)) return;
    latest_scale_ = spare_.product / blend(direction_, 1, spare_.gradient, 0, spare_.gradient, spare_.gradient);
    history_.push_back(std::exchange(spare_, {}));
    if (history_.size() <= 10) return;
    spare_ = std::move(history_.front());
    history_.pop_front();
  }

  const Loss& loss_;
  const LogLinearOptions& options_;
  std::size_t first_penalised_;
  Point point_, next_;
  Vector slope_, direction_;
  std::deque<Change> history_;
  Change spare_;
  double latest_scale_ = 1;
};

/// Turns logs into probabilities, and returns the log of their sum.
inline double softmax(std::span<double> logs) noexcept {
  const double largest = *std::max_element(logs.begin(), logs.end());
  double sum = 0;
  for (double& entry : logs) sum += entry = std::exp(entry - largest);
  for (double& entry : logs) entry /= sum;
  return largest + std::log(sum);
}

}  // namespace learning
}  // namespace sepset
