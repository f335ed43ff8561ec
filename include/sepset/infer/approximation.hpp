#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/infer/batch_posterior.hpp"
#include "sepset/infer/explanation.hpp"
#include "sepset/infer/posterior.hpp"

// What the approximate engines answer. Each engine's own result adds its estimate, bound or errors.
namespace sepset {

/// How a run ended.
struct Outcome {
  bool is_exact = false;
  bool converged = false;
  std::size_t iterations = 0;
};

namespace approximate {

class Labelled {
 public:
  /// Whether the answer is exact up to rounding.
  [[nodiscard]] bool is_exact() const noexcept { return outcome_.is_exact; }
  /// Whether the engine's own test of convergence passed. That alone does not make the answer right.
  [[nodiscard]] bool converged() const noexcept { return outcome_.converged; }
  [[nodiscard]] std::size_t iterations() const noexcept { return outcome_.iterations; }

 protected:
  void print_label(std::ostream& out) const {
    if (!is_exact())
      out << "approximate, " << (converged() ? "converged" : "not converged") << " after " << iterations()
          << " iterations\n";
  }

  Outcome outcome_;  // NOLINT(readability-identifier-naming)
};

/// Lets engines fill in their results, which users can only read.
struct Access {
  template <typename Result>
  static auto& figures(Result& result) noexcept {
    return result.figures_;
  }
  template <typename Result>
  static Outcome& outcome(Result& result) noexcept {
    return result.outcome_;
  }
  template <typename Result>
  static auto& answer(Result& result) noexcept {
    return result.answer_;
  }
};

}  // namespace approximate

/// Approximate marginals. It owns its numbers and outlives the engine and the model.
template <std::floating_point T>
class Approximation : public approximate::Labelled {
 public:
  using Scalar = T;

  explicit Approximation(std::shared_ptr<const Registry> variables) noexcept : answer_(std::move(variables)) {}

  [[nodiscard]] const Registry& variables() const noexcept { return answer_.variables(); }
  /// Whether the evidence was proved to have probability zero.
  [[nodiscard]] bool is_impossible() const { return answer_.is_impossible(); }
  [[nodiscard]] bool is_target(const Variable<>& variable) const { return answer_.is_target(variable); }

  /// Throws `ImpossibleEvidence`, or `InvalidArgument` for a variable that was no target.
  template <Domain D>
  [[nodiscard]] Marginal<D, T> marginal(const Variable<D>& variable) const {
    return answer_.marginal(variable);
  }
  [[nodiscard]] Marginal<Labels, T> marginal(std::string_view name) const { return answer_.marginal(name); }

  /// Each variable's most probable state on its own; see `Posterior::modes`.
  [[nodiscard]] Assignment modes() const { return answer_.modes(); }

  friend std::ostream& operator<<(std::ostream& out, const Approximation& approximation) {
    approximation.print_label(out);
    return out << approximation.answer_;
  }

 private:
  friend approximate::Access;
  Posterior<T> answer_;
};

/// The best assignment that an engine found. It is possible, unless the evidence was proved not to be.
template <std::floating_point T>
class Solution : public approximate::Labelled {
 public:
  explicit Solution(std::shared_ptr<const Registry> variables) : answer_(std::move(variables)) {}

  [[nodiscard]] bool is_impossible() const { return answer_.is_impossible(); }
  /// Throws `ImpossibleEvidence`.
  [[nodiscard]] const Assignment& assignment() const& { return answer_.assignment(); }
  [[nodiscard]] Assignment assignment() const&& { return assignment(); }
  template <Domain D>
  [[nodiscard]] DomainValue<D> operator[](const Variable<D>& variable) const {
    return answer_[variable];
  }

  /// The log of the product of the factors and likelihoods there.
  [[nodiscard]] double log_value() const { return answer_.log_value(); }
  [[nodiscard]] double energy() const { return -log_value(); }

  friend std::ostream& operator<<(std::ostream& out, const Solution& solution) {
    solution.print_label(out);
    return out << solution.answer_;
  }

 private:
  friend approximate::Access;
  Explanation<double, MinSum> answer_;
};

/// Approximate marginals for the rows of a data set, read as from a `BatchPosterior`.
template <std::floating_point T>
class BatchApproximation : BatchPosterior<T> {
 public:
  /// For engines.
  BatchApproximation(BatchPosterior<T> marginals, std::vector<Outcome> outcomes)
      : BatchPosterior<T>(std::move(marginals)), outcomes_(std::move(outcomes)) {}

  using BatchPosterior<T>::is_impossible;
  using BatchPosterior<T>::is_target;
  using BatchPosterior<T>::marginal;
  using BatchPosterior<T>::size;

  [[nodiscard]] const Outcome& outcome(std::size_t row) const { return outcomes_.at(row); }

 private:
  std::vector<Outcome> outcomes_;
};

}  // namespace sepset
