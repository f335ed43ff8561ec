#pragma once

#include <cmath>
#include <concepts>
#include <span>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/data/regressor.hpp"
#include "sepset/learn/special_functions.hpp"

// Scores of a DAG, as sums over its families. Higher is better; the scale is that of bnlearn.
namespace sepset {

/// The counts of a variable's states in each configuration of its parents.
struct FamilyCounts {
  std::span<const double> counts;  ///< A row for each state.
  std::size_t states;              ///< Of the variable.
  std::size_t configurations;      ///< Of its parents.
  double rows;                     ///< The weight of the whole data set.

  /// The table's free ones.
  [[nodiscard]] double parameters() const noexcept {
    return static_cast<double>((states - 1) * configurations);
  }

  /// The sum, over the configurations that occur, of `of_cell(count)` for each state, less `of_total(their
  /// sum)`.
  template <std::invocable<double> OfCell, std::invocable<double> OfTotal>
  [[nodiscard]] double sum(const OfCell& of_cell, const OfTotal& of_total) const {
    double score = 0;
    for (std::size_t configuration = 0; configuration < configurations; ++configuration) {
      double total = 0;
      for (std::size_t cell = configuration; cell < counts.size(); cell += configurations) {
        total += counts[cell];
        score += of_cell(counts[cell]);
      }
      score -= of_total(total);
    }
    return score;
  }
};

/// Scores a discrete variable's family.
template <typename S>
concept DiscreteScore = requires(const S& score, const FamilyCounts& family) {
  { score(family) } -> std::convertible_to<double>;
};
/// Scores a real variable's family.
template <typename S>
concept RealScore = requires(const S& score, const FamilyRegression& family, double rows) {
  { score.of_regression(family, rows) } -> std::convertible_to<double>;
};

/// The score of a discrete variable's family, of a real one's, or both. It may also have
/// `penalty(parameters, rows)`, if the score is a log-likelihood less that.
template <typename S>
concept ScorePolicy = std::copyable<S> &&(DiscreteScore<S> || RealScore<S>);

/// The highest log-likelihood. It never falls with a further parent, so give searches a limit on those.
struct LogLikelihood {
  /// Of a discrete variable's family.
  double operator()(const FamilyCounts& family) const noexcept {
    const auto x_log_x = [](double count) { return learning::x_log_x(count); };
    return family.sum(x_log_x, x_log_x);
  }

  /// At the unbiased variances. It is -inf if a configuration occurs in too few rows to have one.
  static double of_regression(const FamilyRegression& family, double /*rows*/) noexcept {
    double sum = 0;
    const double pooled = family.pooled_variance();
    for (std::size_t i = 0; i < family.configurations; ++i) {
      if (family.weights[i] == 0) continue;
      if (family.degrees_of_freedom(i) <= 0) return -HUGE_VAL;
      const double variance = family.variance(i, pooled);
      sum -= (family.weights[i] * (log_two_pi + std::log(variance)) + family.degrees_of_freedom(i)) / 2;
    }
    return sum;
  }
};

/// The log-likelihood less the number of free parameters.
struct Aic {
  /// See `ScorePolicy`.
  static double penalty(double parameters, double /*rows*/) noexcept { return parameters; }
  /// Of a discrete variable's family.
  double operator()(const FamilyCounts& family) const noexcept {
    return LogLikelihood{}(family)-family.parameters();
  }
  /// Of a real variable's family.
  static double of_regression(const FamilyRegression& family, double rows) noexcept {
    return LogLikelihood::of_regression(family, rows) - family.parameters();
  }
};

/// The log-likelihood less log(rows) / 2 for each free parameter.
struct Bic {
  /// See `ScorePolicy`.
  static double penalty(double parameters, double rows) noexcept {
    return rows > 1 ? parameters * std::log(rows) / 2 : 0;
  }
  /// Of a discrete variable's family.
  double operator()(const FamilyCounts& family) const noexcept {
    return LogLikelihood{}(family)-penalty(family.parameters(), family.rows);
  }
  /// Of a real variable's family.
  static double of_regression(const FamilyRegression& family, double rows) noexcept {
    return LogLikelihood::of_regression(family, rows) - penalty(family.parameters(), rows);
  }
};

/// The log marginal likelihood of real columns under a normal-Wishart prior about their means, as corrected by
/// Kuipers, Moffa and Heckerman. The prior suits columns of about unit scale.
struct BGe {
  double mean_sample_size = 1;  ///< How many rows the prior on the means is worth.
  /// The Wishart's degrees of freedom beyond the number of columns; above 1.
  double extra_degrees = 2;

  /// Throws `InvalidArgument` for a member out of its range.
  [[nodiscard]] double of_regression(const FamilyRegression& family, double rows) const {
    detail::require_option(mean_sample_size > 0 && mean_sample_size < 1e100, "mean_sample_size", "positive",
                           mean_sample_size);
    detail::require_option(extra_degrees > 1 && extra_degrees < 1e100, "extra_degrees", "above 1",
                           extra_degrees);
    const double ridge = mean_sample_size * (extra_degrees - 1) / (mean_sample_size + 1);
    const std::size_t side = family.side;
    thread_local std::vector<double> triangle;
    triangle.assign(family.triangle(0), family.triangle(0) + side * side);
    double inputs_determinant = 0;
    for (std::size_t i = 0; i < side; ++i) {
      triangle.resize(side * side);
      triangle.resize(side * (side + 1));
      triangle[side * side + i] = std::sqrt(ridge);
      kernel::absorb_row(triangle.data(), side, &triangle[side * side], i);
      if (i < family.inputs) inputs_determinant += std::log(triangle[i * (side + 1)]);
    }
    const double degrees = extra_degrees + static_cast<double>(side);
    return (std::log(mean_sample_size / (rows + mean_sample_size)) - rows * std::log(std::numbers::pi) +
            (degrees + static_cast<double>(family.inputs)) * std::log(ridge)) /
               2 +
           learning::log_gamma((degrees + rows) / 2) - learning::log_gamma(degrees / 2) -
           (degrees + rows) * std::log(triangle[side * side - 1]) - inputs_determinant;
  }
};

namespace learning {

/// The log marginal likelihood, where each cell has this prior count.
inline double dirichlet_score(const FamilyCounts& family, double prior) noexcept {
  const auto rising = [](double start) {
    return [start, base = log_gamma(start)](double count) {
      return count > 0 ? log_gamma(start + count) - base : 0;
    };
  };
  return family.sum(rising(prior), rising(prior * static_cast<double>(family.states)));
}

}  // namespace learning

/// A prior count of one in each cell, as a score and as a prior for `fit`. Equivalent DAGs may score
/// differently.
struct K2 {
  /// Of a discrete variable's family.
  double operator()(const FamilyCounts& family) const noexcept { return learning::dirichlet_score(family, 1); }
};

/// `sample_size` prior counts spread evenly over each table, as a score and as a prior for `fit`.
struct BDeu {
  double sample_size = 1;  ///< Positive.

  /// Of a discrete variable's family.
  double operator()(const FamilyCounts& family) const {
    detail::require_option(sample_size > 0 && sample_size < 1e100, "sample_size", "positive", sample_size);
    return learning::dirichlet_score(family, sample_size / static_cast<double>(family.counts.size()));
  }
};

}  // namespace sepset
