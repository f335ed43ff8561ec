#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/graph/undirected_graph.hpp"
#include "sepset/kernel/dense/product.hpp"
#include "sepset/learn/iteration_report.hpp"
#include "sepset/learn/lasso/block_descent.hpp"
#include "sepset/learn/lasso/sample_moments.hpp"
#include "sepset/model/gaussian_field.hpp"

namespace sepset {

/// The options of `GraphicalLasso`.
struct GraphicalLassoOptions {
  /// Converged means that a sweep moved no covariance (i, j) by more than this over sqrt(J_ii J_jj).
  double tolerance = 1e-5;
  std::size_t max_iterations = 200;  ///< Sweeps over the columns.
  /// Its value is that largest move.
  ProgressCallback progress{};
  /// Its objective is log det J - trace(S J) - the penalty, or -inf if a run stopped before J was definite.
  IterationReport* report = nullptr;
};

/// A Gaussian whose precision has zeros.
template <std::same_as<double> T = double>
struct SparseGaussian {
  /// Zero if only a covariance was given.
  RealVector<T> mean;
  RealMatrix<T> precision;  ///< J, with exact zeros.
  /// The precision's inverse, within the tolerance.
  RealMatrix<T> covariance;
  /// Those of a data set; else null.
  std::shared_ptr<const Registry> variables{};

  /// Vertex i is column i. Columns are joined where the precision is not zero.
  [[nodiscard]] UndirectedGraph graph() const {
    UndirectedGraph graph{static_cast<Index>(precision.rows())};
    for (Index j = 0; j < graph.size(); ++j) {
      for (Index i = 0; i < j; ++i) {
        if (precision(i, j) != 0) graph.add_edge(i, j);
      }
    }
    return graph;
  }

  /// Over the data set's variables, or else over `x0`, `x1`, ...
  [[nodiscard]] auto field() const {
    std::conditional_t<std::same_as<T, double>, GaussianField, T> field;
    if (variables) field.share_variables(*this);
    for (Eigen::Index i = 0; i < mean.size() && !variables; ++i)
      field.template add_variable<double>(detail::text({"x", i}));
    Scope all;
    for (const Variable<>& variable : field.variables()) all.push_back(variable);
    RealVector<T> information = mean;
    dense::multiply_into(information, precision, mean);
    field.add_precision(all, precision, information);
    return field;
  }

  /// For `HasVariables`.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return variables; }
};

/// Finds the precision J that maximises log det J - trace(S J) - penalty * the sum of |J| off the diagonal.
/// Columns whose covariances all lie within the penalty are independent, so each such block is solved alone.
///
/// Its errors are `InvalidArgument`s: a number that is not finite, a constant column, a covariance that is not
/// one, or one that is singular without a penalty.
template <std::same_as<double> T = double>
class GraphicalLasso {
  using Matrix = RealMatrix<T>;
  using Size = Eigen::Index;

 public:
  /// The penalty is finite and not negative.
  explicit GraphicalLasso(double penalty, GraphicalLassoOptions options = {})
      : penalty_(penalty), options_(std::move(options)) {
    detail::require_option(SumProduct::is_valid(penalty), "penalty", "finite and not negative", penalty);
    detail::require_option(options_.tolerance >= 0, "tolerance", "at least 0", options_.tolerance);
    detail::require_option(options_.max_iterations > 0, "max_iterations", "at least 1", 0);
  }

  /// From S itself.
  [[nodiscard]] SparseGaussian<T> from_covariance(const Matrix& covariance) const {
    dense::require_covariance<InvalidArgument>(covariance, "the covariance", covariance.rows());
    return solve({RealVector<T>::Zero(covariance.rows()), covariance}, nullptr);
  }

  /// From a row for each case. S divides by their number.
  [[nodiscard]] SparseGaussian<T> from_rows(const Matrix& rows) const {
    dense::require_finite<InvalidArgument>(rows, "the matrix of rows");
    return solve(learning::moments_of<T>(rows.transpose(), [](Size /*row*/) { return 1.0; }), nullptr);
  }

  /// From real columns without missing cells, whose rows may be weighted. A vector gives several columns.
  [[nodiscard]] SparseGaussian<T> learn(const Dataset& data) const {
    return solve(learning::moments_of<T>(data), data.shared_variables());
  }

 private:
  using Members = std::vector<Size>;

  [[nodiscard]] std::vector<Members> blocks_of(const Matrix& sample) const {
    std::vector<Members> blocks;
    std::vector<char> is_placed(static_cast<std::size_t>(sample.rows()));
    for (Size first = 0; first < sample.rows(); ++first) {
      if (std::exchange(is_placed.data()[first], char{1}) != 0) continue;
      Members& members = blocks.emplace_back(1, first);
      for (std::size_t at = 0; at < members.size(); ++at) {
        for (Size i = first; i < sample.rows(); ++i) {
          if (std::abs(sample(i, members[at])) > penalty_ && std::exchange(is_placed.data()[i], char{1}) == 0)
            members.push_back(i);
        }
      }
    }
    return blocks;
  }

  /// Calls `visit(i, j, row, column)` for each entry of a block, with its place in the whole.
  template <typename Visit>
  static void for_each_entry(const Members& members, const Visit& visit) {
    for (Size j = 0; j < std::ssize(members); ++j) {
      for (Size i = 0; i < std::ssize(members); ++i) visit(i, j, members.data()[i], members.data()[j]);
    }
  }

  [[nodiscard]] SparseGaussian<T> solve(learning::SampleMoments<T> moments,
                                        std::shared_ptr<const Registry> variables) const {
    const Matrix& sample = moments.covariance;
    const Size size = sample.rows();
    const auto name = [&](Size i) {
      return variables ? variables->coordinate_name(static_cast<Index>(i)) : detail::text({i});
    };
    dense::require_finite<InvalidArgument>(sample, "the covariance");
    for (Size i = 0; i < size; ++i) {
      if (sample(i, i) == 0)
        detail::fail<InvalidArgument>({"column ", name(i), " is constant, so its precision is infinite"});
    }
    if (const Size column = penalty_ > 0 ? size : dense::factorise(Matrix{sample}.data(), size); column < size)
      detail::fail<InvalidArgument>(
          {"column ", name(column), " follows from those before it, so the penalty must be positive"});
    const std::vector<Members> blocks = blocks_of(sample);
    std::vector<learning::LassoDescent<T>> descents;
    for (const Members& members : blocks) {
      Matrix own(std::ssize(members), std::ssize(members));
      for_each_entry(members, [&](Size i, Size j, Size row, Size column) { own(i, j) = sample(row, column); });
      descents.emplace_back(std::move(own), penalty_);
    }
    IterationReport report;
    std::vector<T> changes(blocks.size(), HUGE_VAL);
    for (bool goes = true; goes && !report.converged && report.iterations < options_.max_iterations;) {
      T largest = 0;
      for (std::size_t i = 0; i < blocks.size(); ++i) {
        if (changes[i] > options_.tolerance) changes[i] = descents[i].sweep(options_.tolerance);
        largest = std::max(largest, changes[i]);
      }
      report.converged = largest <= options_.tolerance;
      goes = detail::goes_on(options_.progress, ++report.iterations, largest);
    }
    SparseGaussian<T> result{std::move(moments.mean), Matrix::Zero(size, size), Matrix::Zero(size, size),
                             std::move(variables)};
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      Matrix precision = descents[block].precision();
      for_each_entry(blocks[block], [&](Size i, Size j, Size row, Size column) {
        result.precision(row, column) = precision(i, j);
        result.covariance(row, column) = descents[block].covariance()(i, j);
        report.objective -=
            sample(row, column) * precision(i, j) + (i == j ? 0 : penalty_ * std::abs(precision(i, j)));
      });
      if (options_.report == nullptr) continue;
      dense::factorise(precision.data(), precision.rows());
      for (Size i = 0; i < precision.rows(); ++i) report.objective += std::log(precision(i, i));
    }
    if (options_.report != nullptr) *options_.report = report;
    return result;
  }

  double penalty_;
  GraphicalLassoOptions options_;
};

}  // namespace sepset
