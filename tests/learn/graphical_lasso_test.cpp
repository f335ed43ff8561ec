#include <sepset/core/random.hpp>
#include <sepset/learn/graphical_lasso.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

RealMatrix<> wide_lasso_rows() {
  return RealMatrix<>{{1, 2, 0.5, -1, 3}, {0, 1, 2, 2, -1}, {2, 4.5, 1, 0, 0.5}, {-1, -1, 3, 1, 1}};
}

/// How far the answer is from the conditions that define the optimum.
double lasso_violation(const RealMatrix<>& rows, const SparseGaussian<>& answer, double penalty) {
  const RealMatrix<> identity = dense::product(answer.precision, answer.covariance);
  double worst = 0;
  for (Eigen::Index j = 0; j < rows.cols(); ++j) {
    for (Eigen::Index i = 0; i < rows.cols(); ++i) {
      double gap = answer.covariance(i, j);
      for (Eigen::Index k = 0; k < rows.rows(); ++k)
        gap -= (rows(k, i) - answer.mean(i)) * (rows(k, j) - answer.mean(j)) / static_cast<double>(rows.rows());
      const double entry = answer.precision(i, j);
      const double error =
          entry == 0 ? std::abs(gap) - penalty : std::abs(gap - (i == j ? 0 : std::copysign(penalty, entry)));
      worst = std::max({worst, error, std::abs(identity(i, j) - (i == j ? 1 : 0))});
    }
  }
  return worst;
}

}  // namespace

TEST_CASE("The graphical lasso agrees with scikit-learn on more columns than rows", "[latent]") {
  // From scikit-learn 1.9.1, with both of its tolerances at 1e-13.
  const RealMatrix<> expected{{2.31167232, -1.016847094, 0.080704901, 0.081706673, 0},
                              {-1.016847094, 0.839948882, 0.412751634, 0.026061008, 0.002184731},
                              {0.080704901, 0.412751634, 1.78720418, -0.348421641, 0},
                              {0.081706673, 0.026061008, -0.348421641, 1.533624649, 0.701150969},
                              {0, 0.002184731, 0, 0.701150969, 0.843365135}};
  const auto answer = GraphicalLasso{0.4, {.tolerance = 1e-10}}.from_rows(wide_lasso_rows());
  for (Eigen::Index i = 0; i < expected.size(); ++i) CHECK(answer.precision(i) == Near{expected(i), 1e-6});
  CHECK(answer.graph().edge_count() == 8);
  CHECK(answer.field().graph().edge_count() == 8);
}

TEST_CASE("The graphical lasso meets the conditions of its optimum", "[latent]") {
  RandomStream random{3};
  for (const auto& [count, penalty] :
       {std::pair{100, 0.0}, std::pair{100, 0.2}, std::pair{70, 0.6}, std::pair{8, 0.1}, std::pair{5, 0.002}}) {
    RealMatrix<> rows(count, penalty > 0.5 ? 70 : 14);
    for (Eigen::Index i = 0; i < rows.size(); ++i)
      rows(i) = random.normal() + (i < count ? 1000 : 0.7 * rows(i - count));
    IterationReport report;
    const auto answer = GraphicalLasso{penalty, {.tolerance = 1e-10, .report = &report}}.from_rows(rows);
    CHECK(report.converged);
    CHECK(std::isfinite(report.objective));
    CHECK(lasso_violation(rows, answer, penalty) < 1e-6);
  }
  // Variances from 1e-4 to 1e4, from too few rows.
  RealMatrix<> rows(8, 20);
  for (Eigen::Index i = 0; i < rows.size(); ++i) rows(i) = random.normal() * std::pow(10, i / 8 % 5 - 2);
  CHECK(lasso_violation(rows, GraphicalLasso{0.01, {.tolerance = 1e-9}}.from_rows(rows), 0.01) < 1e-3);
}

TEST_CASE("The graphical lasso shrinks a pair's covariance by its penalty", "[latent]") {
  IterationReport report;
  const auto answer = GraphicalLasso{0.25, {.report = &report}}.from_covariance(
      RealMatrix<>{{2, 0.2, -1}, {0.2, 4, 0}, {-1, 0, 1}});
  CHECK(answer.covariance(0, 2) == Near{-0.75});
  CHECK(answer.precision(1, 1) == 0.25);
  CHECK(answer.graph().edge_count() == 1);
  CHECK(report.objective == Near{-std::log(4 * (2 - 0.75 * 0.75)) - 3});
}

TEST_CASE("The graphical lasso takes data sets, and refuses bad input", "[latent]") {
  GaussianField columns;
  const auto a = columns.add_variable<double>("a");
  const auto b = columns.add_variable<double>("b");
  Dataset data{columns};
  for (const double value : {1.0, 2.0, 4.0}) data.push_back({a.is(value), b.is(0.1)});
  const GraphicalLasso lasso{0.1};
  CHECK_REFUSED(lasso.learn(data), InvalidArgument, "column 'b' is constant");
  data.push_back({a.is(7.0), b.is(3.0)});
  data.set_weights(std::vector{2.0, 0.0, 1.0, 1.0});
  const auto answer = lasso.learn(data);
  CHECK(answer.precision(0, 1) ==
        Near{lasso.from_rows(RealMatrix<>{{1, 0.1}, {1, 0.1}, {4, 0.1}, {7, 3}}).precision(0, 1)});
  CHECK(answer.mean(0) == Near{3.25});
  CHECK(answer.field().variable("b") == b);
  data.push_back({a.is(7.0)});
  CHECK_REFUSED(lasso.learn(data), InvalidArgument, "'b' has a missing cell at row index 4");
  CHECK_REFUSED(GraphicalLasso{-1}, InvalidArgument, "penalty");
  CHECK_REFUSED(GraphicalLasso{0}.from_rows(wide_lasso_rows()), InvalidArgument, "penalty must be positive");
  CHECK_REFUSED(lasso.from_rows(RealMatrix<>(0, 2)), InvalidArgument, "no rows");
  CHECK_REFUSED(lasso.from_rows(RealMatrix<>{{1, 2}, {3, NAN}}), InvalidArgument, "row 1, column 1");
  CHECK_REFUSED(lasso.from_covariance(RealMatrix<>{{1, 0.5}, {0.4, 1}}), InvalidArgument, "not symmetric");
  CHECK_REFUSED(lasso.from_covariance(RealMatrix<>{{1, 0.9, -0.9}, {0.9, 1, 0.9}, {-0.9, 0.9, 1}}),
                InvalidArgument, "first 3 rows");
}
