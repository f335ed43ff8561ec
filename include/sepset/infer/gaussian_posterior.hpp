#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/real_variable.hpp"
#include "sepset/infer/posterior.hpp"

// What the engines answer on models with real variables. Each answer owns its numbers.
namespace sepset {

namespace gaussian {

/// A `double` for one coordinate, and else a vector.
template <int N>
auto value_of(std::span<const double> numbers) {
  if constexpr (N == 1) {
    return numbers[0];
  } else {
    return RealVector<double, N>{Eigen::Map<const RealVector<double, N>>{numbers.data(), std::ssize(numbers)}};
  }
}

}  // namespace gaussian

/// A mean and a covariance. In a hybrid network they are those of a mixture, and otherwise they define a normal
/// distribution. With one coordinate each figure is a `double`.
template <int N = Eigen::Dynamic>
class Moments {
 public:
  /// For engines. The covariance is a whole matrix.
  Moments(std::span<const double> mean, std::span<const double> covariance)
      : mean_(mean), covariance_(covariance) {}

  /// Of each coordinate.
  [[nodiscard]] auto mean() const { return gaussian::value_of<N>(mean_); }
  /// Of each coordinate.
  [[nodiscard]] auto variance() const { return gaussian::value_of<N>(diagonal(false)); }
  /// Of each coordinate.
  [[nodiscard]] auto standard_deviation() const { return gaussian::value_of<N>(diagonal(true)); }
  /// A matrix, even with one coordinate.
  [[nodiscard]] RealMatrix<double, N, N> covariance() const {
    return Eigen::Map<const RealMatrix<double, N, N>>{covariance_.data(), std::ssize(mean_), std::ssize(mean_)};
  }

  /// Prints the means and standard deviations.
  friend std::ostream& operator<<(std::ostream& out, const Moments& moments) {
    out << "mean";
    for (const double mean : moments.mean_) out << ' ' << mean;
    out << ", standard deviation";
    for (const double deviation : moments.diagonal(true)) out << ' ' << deviation;
    return out;
  }

 private:
  [[nodiscard]] PlainVector<double> diagonal(bool takes_roots) const {
    PlainVector<double> entries;
    for (std::size_t i = 0; i < covariance_.size(); i += mean_.size() + 1)
      entries.push_back(takes_roots ? std::sqrt(covariance_[i]) : covariance_[i]);
    return entries;
  }

  PlainVector<double> mean_;
  PlainVector<double> covariance_;
};

namespace gaussian {

/// The moments of several lists of coordinates, one after another.
class MomentBlocks {
 public:
  void clear() noexcept {
    firsts_.clear();
    values_.clear();
  }
  /// Of zeros.
  void add(std::size_t size) {
    firsts_.push_back({values_.size(), size});
    values_.resize(values_.size() + size * (size + 1));
  }

  /// The mean, which the covariance follows.
  [[nodiscard]] double* edit(Index block) noexcept { return values_.data() + firsts_[block].offset; }

  template <int N>
  [[nodiscard]] Moments<N> at(Index block) const {
    const auto [offset, size] = firsts_[block];
    return {{values_.data() + offset, size}, {values_.data() + offset + size, size * size}};
  }

 private:
  struct Place {
    std::size_t offset;
    std::size_t size;
  };
  PlainVector<Place> firsts_;
  PlainVector<double> values_;
};

/// The moments of the real targets.
class RealMarginals {
 public:
  /// For engines.
  explicit RealMarginals(std::shared_ptr<const Registry> variables) noexcept
      : variables_(std::move(variables)) {}

  /// The model's.
  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  /// Never: real evidence has a positive density.
  [[nodiscard]] static constexpr bool is_impossible() noexcept { return false; }
  /// Whether the query asked for it.
  [[nodiscard]] bool is_target(const Variable<>& variable) const {
    return blocks_of_[variables_->index_of(variable)] != no_index;
  }

  /// Throws `InvalidArgument` for a variable that was no target.
  template <int N>
  [[nodiscard]] Moments<N> marginal(const RealVariable<N>& variable) const {
    if (!is_target(variable)) detail::refuse_non_target(variable.name());
    return blocks_.at<N>(blocks_of_[variable.index()]);
  }
  /// By name. `marginal<double>("x")` gives plain numbers, and `marginal("x")` vectors of any dimension.
  template <RealValue V = RealVector<>>
  [[nodiscard]] Moments<real_dimension<V>> marginal(std::string_view name) const {
    return marginal(RealVariable<real_dimension<V>>{variables_->at(name)});
  }

  /// Prints a line for each target.
  friend std::ostream& operator<<(std::ostream& out, const RealMarginals& marginals) {
    for (const Variable<>& variable : marginals.variables()) {
      if (marginals.is_target(variable))
        out << variable.name() << ": " << marginals.marginal(RealVariable<>{variable}) << '\n';
    }
    return out;
  }

  /// For engines: a block of zeros for each of these distinct variables that is real.
  MomentBlocks& start(std::span<const Index> targets) {
    blocks_.clear();
    blocks_of_.clear();
    blocks_of_.resize(variables_->size(), no_index);
    Index count = 0;
    for (const Index target : targets) {
      if (!(*variables_)[target].is_real()) continue;
      blocks_of_[target] = count++;
      blocks_.add((*variables_)[target].dimension());
    }
    return blocks_;
  }

 private:
  std::shared_ptr<const Registry> variables_;
  PlainVector<Index> blocks_of_;
  MomentBlocks blocks_;
};

}  // namespace gaussian

/// The exact answer for a Gaussian network or field.
template <bool Directed>
class GaussianPosterior : public gaussian::RealMarginals {
 public:
  using RealMarginals::RealMarginals;

  /// Always.
  [[nodiscard]] static constexpr bool is_exact() noexcept { return true; }
  /// Always.
  [[nodiscard]] static constexpr bool converged() noexcept { return true; }

  /// The log of the integral over all that is unobserved.
  [[nodiscard]] double log_partition() const noexcept { return log_partition_; }
  /// The log of the density of the evidence.
  [[nodiscard]] double log_evidence() const noexcept requires Directed { return log_partition_; }

  /// For engines.
  void finish(double log_partition) noexcept { log_partition_ = log_partition; }

 private:
  double log_partition_ = 0;
};

/// The exact answer for a hybrid network. Reading a marginal may throw `ImpossibleEvidence`.
class HybridPosterior : public GaussianPosterior<true> {
 public:
  using GaussianPosterior::GaussianPosterior;

  /// Whether the discrete evidence has probability zero.
  [[nodiscard]] bool is_impossible() const noexcept { return log_partition() == -HUGE_VAL; }
  /// Whether the query asked for it.
  [[nodiscard]] bool is_target(const Variable<>& variable) const {
    return RealMarginals::is_target(variable) || (discrete_ && discrete_->is_target(variable));
  }

  /// The moments of a real variable's mixture.
  template <int N>
  [[nodiscard]] Moments<N> marginal(const RealVariable<N>& variable) const {
    if (is_impossible()) detail::refuse_impossible();
    return RealMarginals::marginal(variable);
  }
  /// The distribution of a discrete variable. Throws `InvalidArgument` for a real one.
  template <Domain D>
  [[nodiscard]] Marginal<D> marginal(const Variable<D>& variable) const {
    if (variable.is_real())
      detail::fail<InvalidArgument>({"variable '", variable.name(), "' is real; ask for marginal<",
                                     variable.dimension() == 1 ? "double" : "Eigen::VectorXd", ">(\"",
                                     variable.name(), "\")"});
    if (!discrete_) detail::refuse_non_target(variable.name());
    return discrete_->marginal(variable);
  }
  /// Of a real variable, by name: `marginal<double>("x")` or `marginal<Eigen::VectorXd>("v")`.
  template <RealValue V>
  [[nodiscard]] Moments<real_dimension<V>> marginal(std::string_view name) const {
    return marginal(RealVariable<real_dimension<V>>{variables().at(name)});
  }
  /// Of a discrete variable, by name.
  [[nodiscard]] Marginal<> marginal(std::string_view name) const { return marginal(variables().at(name)); }

  /// Prints the discrete targets, and then the real ones.
  friend std::ostream& operator<<(std::ostream& out, const HybridPosterior& posterior) {
    if (posterior.is_impossible()) return out << "impossible evidence\n";
    if (posterior.discrete_) out << *posterior.discrete_;
    return out << static_cast<const gaussian::RealMarginals&>(posterior);
  }

  /// For engines.
  void set_discrete(std::optional<Posterior<double>> discrete) noexcept { discrete_ = std::move(discrete); }

 private:
  std::optional<Posterior<double>> discrete_;
};

/// The point of highest density. Without discrete variables that is the posterior mean.
class Mode {
 public:
  /// For engines.
  Mode(std::shared_ptr<const Registry> variables, std::span<const State> states,
       std::span<const double> coordinates, double log_value)
      : variables_(std::move(variables)), states_(states), coordinates_(coordinates), log_value_(log_value) {}

  /// Whether the discrete evidence has probability zero.
  [[nodiscard]] bool is_impossible() const noexcept { return log_value_ == -HUGE_VAL; }
  /// The log of the product of the factors there.
  [[nodiscard]] double log_value() const noexcept { return log_value_; }

  /// A real variable's value. Throws `ImpossibleEvidence`.
  template <int N>
  [[nodiscard]] auto operator[](const RealVariable<N>& variable) const {
    return gaussian::value_of<N>(coordinates().subspan(
        variables_->first_coordinate(variables_->index_of(variable)), variable.dimension()));
  }
  /// A discrete variable's value. Throws `ImpossibleEvidence`.
  template <Domain D>
  [[nodiscard]] DomainValue<D> operator[](const Variable<D>& variable) const {
    if (is_impossible()) detail::refuse_impossible();
    return variable.value(states_[variables_->index_of(variable)]);
  }
  /// Of all real variables, in order.
  [[nodiscard]] std::span<const double> coordinates() const& {
    if (is_impossible()) detail::refuse_impossible();
    return coordinates_;
  }
  /// A temporary hands out a copy, which cannot dangle.
  [[nodiscard]] std::vector<double> coordinates() const&& {
    return {coordinates().begin(), coordinates().end()};
  }

 private:
  std::shared_ptr<const Registry> variables_;
  PlainVector<State> states_;
  PlainVector<double> coordinates_;
  double log_value_;
};

}  // namespace sepset
