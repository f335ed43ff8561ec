#include <sepset/data/dataset_builder.hpp>
#include <sepset/io/sepset_mixture.hpp>

#include "support/sequences.hpp"

using namespace sepset;
using testing::filled_matrix;
using testing::largest_gap;
using testing::Near;

namespace {

GaussianMixture three_clusters() {
  return {RealVector<>{{0.5, 0.3, 0.2}},
          GaussianEmission{RealMatrix<>{{0, 0}, {8, 1}, {2, 9}},
                           {RealMatrix<>{{1, 0.6}, {0.6, 1}}, RealMatrix<>{{2, -0.5}, {-0.5, 0.5}},
                            RealMatrix<>{{0.5, 0}, {0, 1.5}}}}};
}

}  // namespace

TEST_CASE("a Gaussian mixture gives scikit-learn 1.9's answers", "[sequences]") {
  const RealMatrix<> rows = testing::wavy_points(600);
  const auto check = [&](CovarianceKind kind, double bic, double weight, double responsibility) {
    const GaussianMixture mixture =
        fit(Mixture{testing::two_gaussians(kind).with_added_variance(1e-3)}, rows, {.max_iterations = 7});
    CHECK(-2 * mixture.bic(rows) == Near{bic, 1e-11});
    CHECK(mixture.weights()(0) == Near{weight, 1e-10});
    CHECK(mixture.responsibilities(rows)(3, 0) == Near{responsibility, 1e-10});
    CHECK(mixture.classify(rows)[3] == (responsibility > 0.5 ? 0 : 1));
    const auto again = parse_sepset<GaussianMixture>(to_sepset(mixture));
    CHECK(largest_gap(again.log_densities(rows), mixture.log_densities(rows)) == 0);
  };
  check(CovarianceKind::full, 3344.8139827388213, 0.4734614758997, 0.9125286351994);
  check(CovarianceKind::diagonal, 3350.578985231429, 0.4797700290576, 0.9525115586633);
}

TEST_CASE("BIC finds the planted clusters at any offset, scale and number of threads", "[sequences]") {
  const RealMatrix<> rows = three_clusters().sample(4500, 1).observations;
  const auto learned = [](const RealMatrix<>& data, Index count, unsigned threads = 1) {
    return learn_mixture(GaussianEmission::standard(count, 2), data,
                         {.max_iterations = 30, .threads = threads});
  };
  const GaussianMixture best = learned(rows, 3);
  CHECK(best.log_likelihood(rows) > three_clusters().log_likelihood(rows));
  CHECK(best.log_likelihood(rows) < three_clusters().log_likelihood(rows) + 25);
  CHECK(best.bic(rows) > std::max(learned(rows, 2).bic(rows), learned(rows, 4).bic(rows)));
  CHECK(to_sepset(best) == to_sepset(learned(rows, 3, 2)));

  const RealMatrix<> far = filled_matrix(4500, 2, [&](auto i, auto d) { return 1e9 + rows(i, d); });
  CHECK(learned(far, 3).log_likelihood(far) == Near{best.log_likelihood(rows), 1e-7});
  const RealMatrix<> tiny =
      filled_matrix(4500, 2, [&](auto i, auto d) { return rows(i, d) * (d == 0 ? 1e-100 : 1); });
  CHECK(learned(tiny, 3).log_likelihood(tiny) == Near{best.log_likelihood(rows) - 4500 * std::log(1e-100)});
  const GaussianMixture from_zero = fit(Mixture{GaussianEmission::standard(1, 2)}, far);
  CHECK(largest_gap(from_zero.components().covariance(0), learned(rows, 1).components().covariance(0)) < 1e-6);
}

TEST_CASE("a full Gaussian in many dimensions has the sample's moments", "[sequences]") {
  RandomStream random{3};
  const RealMatrix<> rows =
      filled_matrix(301, 13, [&](auto i, auto) { return random.normal() + (i % 3 == 0 ? 1 : 0); });
  const GaussianMixture one = learn_mixture(GaussianEmission::standard(1, 13), rows);
  const RealMatrix<> mean = one.components().means();
  const RealMatrix<> covariance = filled_matrix(13, 13, [&](auto a, auto b) {
    double sum = 0;
    for (int i = 0; i < 301; ++i) sum += (rows(i, a) - mean(0, a)) * (rows(i, b) - mean(0, b));
    return sum / 301;
  });
  CHECK(largest_gap(one.components().covariance(0), covariance) < 1e-12);
  // At the maximum the mean squared distance is the dimension.
  CHECK(one.log_likelihood(rows) == Near{301 * (one.log_likelihood(mean) - 6.5)});
}

TEST_CASE("missing cells of a Gaussian are summed out", "[sequences]") {
  const GaussianMixture one{GaussianEmission{RealMatrix<>{{1, 2}}, std::vector{RealMatrix<>{{2, 1}, {1, 3}}}}};
  const RealVector<> logs = one.log_densities(RealMatrix<>{{NAN, 5}, {NAN, NAN}});
  CHECK(logs(0) == Near{-(log_two_pi + std::log(3) + 3) / 2});
  CHECK(logs(1) == 0);
  // The second column is missing where the first is large, so its own mean would be far too small.
  RealMatrix<> rows = one.sample(4000).observations;
  for (int i = 0; i < 4000; ++i) rows(i, 1) = rows(i, 0) > 1.5 ? NAN : rows(i, 1);
  const GaussianEmission learned = learn_mixture(GaussianEmission::standard(1, 2), rows).components();
  CHECK(largest_gap(learned.means(), one.components().means()) < 0.12);
  CHECK(largest_gap(learned.covariance(0), one.components().covariance(0)) < 0.25);
}

TEST_CASE("empty components and degenerate data leave valid parameters", "[sequences]") {
  const std::vector<RealMatrix<>> degenerate{
      filled_matrix(50, 2, [](auto, auto d) { return d == 0 ? 0 : 0.7; }), RealMatrix<>{{1, 2}},
      filled_matrix(50, 2, [](auto i, auto d) { return static_cast<double>(i * (d + 1)); }),
      filled_matrix(50, 2, [](auto i, auto d) { return d == 0 ? NAN : static_cast<double>(i % 2); })};
  for (const RealMatrix<>& rows : degenerate) {
    for (const CovarianceKind kind : {CovarianceKind::diagonal, CovarianceKind::full}) {
      for (const GaussianMixture& mixture : {learn_mixture(GaussianEmission::standard(3, 2, kind), rows),
                                             fit(Mixture{testing::two_gaussians(kind)}, rows)})
        CHECK(std::isfinite(parse_sepset<GaussianMixture>(to_sepset(mixture)).log_likelihood(rows)));
    }
  }
  const GaussianEmission one_far{RealMatrix<>{{0, 0}, {1e4, 0}}, RealMatrix<>{{1, 1}, {1, 1}}};
  const GaussianMixture mixture = fit(Mixture{one_far}, testing::wavy_points(50));
  CHECK(mixture.weights()(1) == 0);
  CHECK(mixture.components().means()(1, 0) == 1e4);
}

TEST_CASE("EM parts components that start alike", "[sequences]") {
  // Enough dimensions for several slices, and a gap.
  RandomStream random{3};
  RealMatrix<> rows =
      filled_matrix(100, 101, [&](auto i, auto) { return random.normal() + (i < 30 ? 10 : 0); });
  rows(40, 100) = NAN;
  const GaussianMixture mixture =
      fit(Mixture{GaussianEmission::standard(2, 101, CovarianceKind::diagonal)}, rows);
  const State far = mixture.classify(rows)[0];
  CHECK(mixture.weights()(far) == Near{0.3});
  double sum = 0;
  for (int i = 0; i < 30; ++i) sum += rows(i, 100);
  CHECK(mixture.components().means()(far, 100) == Near{sum / 30});
}

TEST_CASE("a component that holds a far outlier leaves the others alone", "[sequences]") {
  const GaussianMixture truth{GaussianEmission{RealMatrix<>{{0}, {9}}, RealMatrix<>{{1}, {1}}}};
  RealMatrix<> rows = truth.sample(200).observations;
  const RealMatrix<> others = filled_matrix(199, 1, [&](auto i, auto) { return rows(i, 0); });
  const double best = fit(truth, others).log_likelihood(others) + 199 * std::log(199.0 / 200);
  for (const double outlier : {1e6, 1e15, 9.97e36}) {
    rows(199, 0) = outlier;
    CHECK(learn_mixture(GaussianEmission::standard(3, 1), rows).log_likelihood(others) == Near{best, 1e-6});
  }
  const GaussianEmission one_takes_it{RealMatrix<>{{0}, {9}, {5}}, RealMatrix<>{{1}, {1}, {4}}};
  rows(199, 0) = 1e9;
  CHECK(fit(Mixture{one_takes_it}, rows).log_likelihood(others) > best - 10);

  const GaussianMixture scales{GaussianEmission{RealMatrix<>{{0}, {0}}, RealMatrix<>{{1e-8}, {1e8}}}};
  CHECK(fit(scales, scales.sample(400).observations).components().variances()(0, 0) == Near{1e-8, 0.3});
}

TEST_CASE("a latent class model takes a data set, with its weights and missing cells", "[sequences]") {
  const Dataset table = DatasetBuilder{}
                            .add_labels("a", std::vector{"no", "yes", "yes", ""})
                            .add_labels("b \"c\"", std::vector{"x", "y", "z", "x"})
                            .add_labels("d", std::vector{0, 1, 1, 0})
                            .build();
  const LatentClassModel truth{
      RealVector<>{{0.3, 0.7}},
      ColumnEmission{table,
                     {CategoricalEmission{RealMatrix<>{{0.9, 0.1}, {0.2, 0.8}}},
                      CategoricalEmission{RealMatrix<>{{0.7, 0.3, 0}, {0.1, 0.3, 0.6}}},
                      CategoricalEmission{RealMatrix<>{{0.85, 0.15}, {0.1, 0.9}}}}}};
  CHECK(truth.log_densities(table)(3) == Near{std::log(0.3 * 0.7 * 0.85 + 0.7 * 0.1 * 0.1)});
  CHECK(truth.responsibilities(table)(2, 0) == 0);
  CHECK(truth.parameter_count() == 9);

  const Dataset rows = truth.sample(5000).observations;
  const LatentClassModel learned = learn_mixture(ColumnEmission::uniform(2, rows), rows, {.restarts = 1});
  CHECK(std::abs(std::min(learned.weights()(0), learned.weights()(1)) - 0.3) < 0.03);
  CHECK(parse_sepset<LatentClassModel>(to_sepset(learned)).bic(rows) == learned.bic(rows));

  Dataset counted = table;
  counted.set_weights(std::vector<double>{3, 0, 2, 1});
  const Dataset repeated = counted.with_counts_expanded();
  CHECK(fit(truth, counted, {.max_iterations = 2}).bic(counted) ==
        Near{fit(truth, repeated, {.max_iterations = 2}).bic(repeated)});
  const LatentClassModel never_y = learn_mixture(ColumnEmission::uniform(2, table), counted);
  CHECK(never_y.log_likelihood(table) == -HUGE_VAL);
  CHECK_REFUSED(never_y.responsibilities(table), ImpossibleEvidence, "observation 1");
  CHECK(std::isfinite(learn_mixture(ColumnEmission::uniform(2, table, 0.5), counted).log_likelihood(table)));
  CHECK_REFUSED(truth.bic(table.select_columns(std::vector<Index>{0})), InvalidArgument, "matched_to");
  const Dataset reals = DatasetBuilder{}.add_reals("x", std::vector{0.5, 1.5}).build();
  CHECK_REFUSED(ColumnEmission::uniform(2, reals), InvalidModel, "column 'x' is real");
}

TEST_CASE("mixtures refuse bad input", "[sequences]") {
  const RealMatrix<> mean{{0, 0}};
  CHECK_REFUSED((GaussianEmission{mean, RealMatrix<>{{1, 0}}}), InvalidModel, "positive definite at column 1");
  CHECK_REFUSED((GaussianEmission{mean, RealMatrix<>{{1, 1, 1}}}), InvalidModel, "1 by 3, not 1 by 2");
  CHECK_REFUSED((GaussianEmission{RealMatrix<>{{0, NAN}}, mean}), InvalidModel, "mean of state 0");
  CHECK_REFUSED((GaussianEmission{mean, std::vector{RealMatrix<>{{1, 2}, {2, 1}}}}), InvalidModel,
                "positive definite");
  CHECK_REFUSED((GaussianEmission{mean, std::vector{RealMatrix<>{{1, 0.5}, {0, 1}}}}), InvalidModel,
                "symmetric");
  CHECK_REFUSED(GaussianEmission::standard(0, 2), InvalidModel, "empty");
  CHECK_REFUSED((GaussianMixture{RealVector<>{{0.5, 0.5}}, three_clusters().components()}), InvalidModel,
                "2 mixture weights for 3");
  CHECK_REFUSED(three_clusters().classify(RealMatrix<>{{1, 2, 3}}), InvalidArgument, "3 columns, not 2");
  CHECK_REFUSED(three_clusters().classify(RealMatrix<>{{1, HUGE_VAL}}), InvalidArgument, "inf in column 1");
  CHECK_REFUSED(fit(three_clusters(), RealMatrix<>{}), InvalidArgument, "no observations");
  CHECK_REFUSED(
      parse_sepset<GaussianMixture>(
          "sepset 1 mixture weights 1 1 [ 1 ] gaussian diagonal means 1 1 [ 0 ] variances 1 1 [ -1 ] end"),
      FileError, "positive definite");
  CHECK_REFUSED(parse_sepset<GaussianMixture>("sepset 1 mixture weights 1 1 [ 1 ] gaussian diagonal "
                                              "means 4000000000 0 [ ] variances 1 1 [ 1 ] end"),
                FileError, "empty");
}
