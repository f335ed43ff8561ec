#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/family/boltzmann_machine.hpp"
#include "sepset/kernel/dense/product.hpp"
#include "sepset/learn/iteration_report.hpp"

namespace sepset {

/// For contrastive divergence.
struct ContrastiveOptions {
  /// The k of CD-k: Gibbs sweeps for each update.
  std::size_t sweeps = 1;
  /// Whether the chains go on from the last update. If not they start at the data, which is biased.
  bool persistent = true;
  /// Rows for each update, and also the number of chains.
  std::size_t batch_size = 32;
  /// It falls linearly to zero over the second half of the run.
  double learning_rate = 0.1;
  /// The share of each update that carries over to the next.
  double momentum = 0.5;
  /// The penalty l2 / 2 times each squared weight, on the mean log-likelihood of a row.
  double l2 = 1e-4;
  /// Sweeps over the hidden units of an unrestricted machine, given a row.
  std::size_t clamped_sweeps = 5;
  /// Passes over the rows. It makes them all, and never reports convergence.
  std::size_t max_iterations = 50;
  /// The same seed gives the same result.
  std::uint64_t seed = 0;
  /// For large machines; zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the objective: the root mean square, over the weights, of a pass's mean gradient.
  ProgressCallback progress{};
  /// If given, it is told how the run ended.
  IterationReport* report = nullptr;

  /// Throws `InvalidArgument` for an option out of range.
  void check() const {
    detail::require_option(sweeps > 0 && clamped_sweeps > 0, "sweeps or clamped_sweeps", "at least 1", 0);
    detail::require_option(batch_size > 0, "batch_size", "at least 1", 0);
    detail::require_option(max_iterations > 0, "max_iterations", "at least 1", 0);
    detail::require_option(learning_rate > 0 && std::isfinite(learning_rate), "learning_rate", "positive",
                           learning_rate);
    detail::require_option(momentum >= 0 && momentum < 1, "momentum", "from 0 to below 1", momentum);
    detail::require_option(l2 >= 0 && l2 * learning_rate < 1, "l2", "from 0 to below 1 / learning_rate", l2);
  }
};

namespace boltzmann {

/// Stochastic gradient ascent: the units' products given the data, less those in the chains.
template <BinaryMachine Machine>
class Contrast {
  using T = typename Machine::Scalar;
  using Matrix = typename Machine::Matrix;
  using Size = Eigen::Index;
  using Loops = kernel::DenseLoops<T>;

 public:
  Contrast(Machine& machine, const Matrix& rows, const ContrastiveOptions& options)
      : machine_(machine),
        options_(options),
        cases_(columns_of(rows, machine.visible_count())),
        batch_(static_cast<Size>(std::min(options.batch_size, static_cast<std::size_t>(rows.rows())))),
        threads_(batch_ * machine.weights().size() < 1 << 18 ? 1 : options.threads),
        states_(machine.size(), 2 * batch_),
        signed_(Matrix::Zero(2 * batch_, machine.size())),
        gradient_(Matrix::Zero(machine.weights().rows(), machine.weights().cols())),
        velocity_(gradient_),
        pass_sum_(gradient_),
        bias_velocity_(Matrix::Zero(machine.size(), 1)) {}

  IterationReport run() {
    IterationReport report;
    const Size updates = (cases_.cols() + batch_ - 1) / batch_;
    for (bool goes = true; goes && report.iterations < options_.max_iterations;) {
      RandomStream random = RandomStream{options_.seed}.substream(report.iterations);
      const PlainVector<Index> order = random_permutation(static_cast<Index>(cases_.cols()), random);
      pass_sum_.setZero();
      for (Size update = 0; update < updates; ++update) {
        run_chains(order, update * batch_, random,
                   !options_.persistent || (report.iterations == 0 && update == 0));
        const double done =
            static_cast<double>(report.iterations) + static_cast<double>(update) / static_cast<double>(updates);
        move(options_.learning_rate *
             std::min(1.0, 2 - 2 * done / static_cast<double>(options_.max_iterations)));
      }
      const double squares = Loops::dot(pass_sum_.data(), pass_sum_.data(), pass_sum_.size());
      report.objective =
          std::sqrt(squares / static_cast<double>(pass_sum_.size())) / static_cast<double>(updates);
      goes = detail::goes_on(options_.progress, ++report.iterations, report.objective);
    }
    return report;
  }

 private:
  /// The last batch wraps round, so that each has the same weight.
  void run_chains(const PlainVector<Index>& order, Size first, RandomStream streams, bool restarts) {
    parallel_for(static_cast<std::size_t>(batch_), threads_, [&](std::size_t begin, std::size_t end) {
      for (auto i = static_cast<Size>(begin); i < static_cast<Size>(end); ++i) {
        const auto position = static_cast<std::size_t>(first + i);
        RandomStream random = streams.substream(position);
        T* const clamped = &states_(0, i);
        T* const chain = &states_(0, batch_ + i);
        std::copy_n(&cases_(0, order[position % order.size()]), cases_.rows(), clamped);
        machine_.infer_hidden(clamped, options_.clamped_sweeps, random);
        if (restarts) std::copy_n(clamped, machine_.size(), chain);
        for (std::size_t sweep = 0; sweep < options_.sweeps; ++sweep) machine_.sweep(chain, random);
      }
    });
  }

  void move(double learning_rate) {
    const auto rate = static_cast<T>(learning_rate);
    const auto momentum = static_cast<T>(options_.momentum);
    const auto l2 = static_cast<T>(options_.l2);
    const T share = 1 / static_cast<T>(batch_);
    for (Size unit = 0; unit < machine_.size(); ++unit) {
      T slope = 0;
      for (Size i = 0; i < 2 * batch_; ++i)
        slope += signed_(i, unit) = states_(unit, i) * (i < batch_ ? share : -share);
      machine_.unchecked_biases()[unit] += bias_velocity_(unit) =
          momentum * bias_velocity_(unit) + rate * slope;
    }
    const Size rows = gradient_.rows();
    T* const weights = machine_.unchecked_weights();
    parallel_for(static_cast<std::size_t>(gradient_.cols()), threads_, [&](std::size_t begin, std::size_t end) {
      const auto first = static_cast<Size>(begin);
      const auto last = static_cast<Size>(end);
      dense::multiply<Eigen::Dynamic, T>({{&gradient_(0, first), 1, rows},
                                          {&states_(machine_.size() - rows, 0), 1, machine_.size()},
                                          {&signed_(0, first), 1, 2 * batch_},
                                          rows,
                                          2 * batch_,
                                          last - first});
      for (Size i = first * rows; i < last * rows; ++i) {
        pass_sum_(i) += gradient_(i);
        weights[i] += velocity_(i) = momentum * velocity_(i) + rate * (gradient_(i) - l2 * weights[i]);
      }
    });
    if constexpr (std::same_as<Machine, BoltzmannMachine<T>>) {
      for (Size j = 0; j < rows; ++j) {
        for (Size i = 0; i < j; ++i) weights[i + j * rows] = weights[j + i * rows];
        weights[j + j * rows] = pass_sum_(j, j) = 0;
      }
    }
  }

  Machine& machine_;
  const ContrastiveOptions& options_;
  Matrix cases_;
  Size batch_;
  unsigned threads_;
  Matrix states_;  // The batch's rows, and then the chains.
  Matrix signed_;  // Their transpose, times each one's part in the gradient.
  Matrix gradient_, velocity_, pass_sum_, bias_velocity_;
};

}  // namespace boltzmann

/// Contrastive divergence, from the machine's numbers. Throws `InvalidArgument` unless there are rows, with a
/// number from 0 to 1 for each visible unit.
template <BinaryMachine Machine>
[[nodiscard]] Machine fit(Machine machine, const typename Machine::Matrix& rows,
                          const ContrastiveOptions& options = {}) {
  options.check();
  if (rows.rows() == 0) detail::fail<InvalidArgument>({"a Boltzmann machine cannot be fitted to no rows"});
  const IterationReport report = boltzmann::Contrast<Machine>{machine, rows, options}.run();
  dense::require_finite<InvalidArgument>(machine.weights(), "at this learning_rate, the matrix of weights");
  if (options.report != nullptr) *options.report = report;
  return machine;
}

}  // namespace sepset
