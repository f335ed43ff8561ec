#include "support/dense_gaussian.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace gaussian_learning_test {

using namespace sepset;
using testing::Near;

/// kind -> y <- x, y -> z
HybridNetwork small_hybrid() {
  HybridNetwork net;
  const auto kind = net.add_variable<bool>("kind");
  const auto x = net.add_variable<double>("x");
  const auto y = net.add_variable<double>("y");
  const auto z = net.add_variable<double>("z");
  net.set_cpt(kind, {0.3, 0.7});
  net.set_cpd(x, {.intercept = 1e9});
  net.set_cpds(y | (kind, x),
               {{.intercept = -2e9, .weights = 2, .variance = 0.5}, {.intercept = -1e9 + 3, .weights = 1}});
  net.set_cpd(z | y, {.intercept = 1, .weights = 0.5, .variance = 0.25});
  return net;
}

TEST_CASE("Regression parameters have their closed form", "[gaussian]") {
  const Dataset data = DatasetBuilder{}
                           .add_reals("x", std::vector{0, 1, 2, 3})
                           .add_reals("y", std::vector{1, 3, 2, 6})
                           .add_reals("copy", std::vector{0.0, 0.1, 0.2, 0.3})
                           .add_reals("flat", std::vector(4, 0.1))
                           .build();
  Dag dag{4};
  REQUIRE(dag.add_arc(0, 1));
  const GaussianNetwork net = fit<GaussianNetwork>(dag, data);
  const LinearGaussian& line = net.cpd(net.variable("y"));
  CHECK(line.weights[0] == Near{1.4});
  CHECK(line.intercept[0] == Near{0.9});
  CHECK(line.variance[0] == Near{2.1});
  CHECK(net.cpd(net.variable("flat")).variance[0] > 0);
  CHECK(std::isfinite(log_likelihood(JunctionTree{net}, data)));
  REQUIRE(dag.add_arc(2, 1));
  const LinearGaussian collinear = fit<GaussianNetwork>(dag, data).cpd(data.variables()[1]);
  CHECK(collinear.weights[0] + collinear.weights[1] / 10 == Near{1.4});
  CHECK(collinear.variance[0] == Near{4.2});
  CHECK_REFUSED(fit(dag, data), InvalidArgument, "is real, so it cannot be counted");
  CHECK_REFUSED(score_of(dag, data, K2{}), InvalidArgument, "column 'x' is real");
  REQUIRE(dag.add_arc(3, 1));
  CHECK_REFUSED(fit<GaussianNetwork>(dag, data), InvalidArgument, "column 'y' needs 5 rows");
}

TEST_CASE("Fitting recovers vectors, and noise of 1e-8 beside a spread of 1e8", "[gaussian]") {
  GaussianNetwork net;
  const auto x = net.add_variable<double>("x");
  const auto v = net.add_variable<Eigen::Vector2d>("v");
  net.set_cpd(x, {.variance = 1e8});
  net.set_cpd(v | x, {.intercept = {1, 2}, .weights = {3, -1}, .variance = {{1e-8, 5e-9}, {5e-9, 2e-8}}});
  const LinearGaussian fitted = fit(net, sample(net, 20'000)).cpd(v);
  for (std::size_t i = 0; i < 4; ++i) CHECK(fitted.variance[i] == Near{net.cpd(v).variance[i], 0.1});
  CHECK(fitted.weights[1] == Near{-1, 1e-9});
  CHECK(fitted.intercept[1] == Near{2, 1e-5});
}

TEST_CASE("Searches find a hybrid network, with missing cells too", "[gaussian]") {
  const HybridNetwork truth = small_hybrid();
  Dataset data = sample(truth, 1500, {.seed = 3});
  const Pdag pattern = cpdag(truth.graph());
  CHECK(structural_hamming_distance(cpdag(learn_network<HybridNetwork>(data).graph()), pattern) == 0);
  CHECK(structural_hamming_distance(PcStable{GSquared{}, {.significance = 0.001}}.learn(data), pattern) == 0);
  CHECK(score_of(truth.graph(), data) ==
        Near{log_likelihood(JunctionTree{fit(truth, data)}, data) - Bic::penalty(parameters_of(truth), 1500),
             1e-8});

  // Whether y is missing depends on z, which would bias a fit to the whole rows.
  const auto y = truth.variable<double>("y");
  for (std::size_t row = 0; row < data.size(); ++row) {
    if (data.numbers(truth.variable("z"))[row] > 2.2 && row % 4 != 0) data.set(row, y.is(NAN));
  }
  FitReport report;
  const HybridNetwork fitted = fit(truth, data, MaximumLikelihood{}, {.report = &report});
  CHECK(report.converged);
  CHECK(fitted.cpd(truth.variable("z")).weights[0] == Near{0.5, 0.05});
  CHECK(fitted.cpds(y)[1].weights[0] == Near{1, 0.1});
  CHECK(structural_hamming_distance(cpdag(learn_network<HybridNetwork>(data).graph()), pattern) == 0);
}

TEST_CASE("A configuration without rows takes the pooled regression, and is reported", "[gaussian]") {
  const Dataset data = DatasetBuilder{}
                           .add_labels("kind", std::vector{"a", "a", "a"}, {"a", "b"})
                           .add_reals("y", std::vector{1, 2, 6})
                           .build();
  Dag dag{2};
  REQUIRE(dag.add_arc(0, 1));
  FitReport report;
  const HybridNetwork net = fit<HybridNetwork>(dag, data, K2{}, {.report = &report});
  CHECK(net.cpds(net.variable("y"))[1].intercept[0] == Near{3});
  CHECK(net.cpds(net.variable("y"))[1].variance[0] == Near{7});
  REQUIRE(report.unseen.size() == 1);
  CHECK(report.unseen[0].first == "kind=b");
}

TEST_CASE("Fractional and zero weights leave sound regressions", "[gaussian]") {
  Dataset data = DatasetBuilder{}
                     .add_labels("kind", std::vector{"a", "a", "a", "b", "b", "b", "c"}, {"a", "b", "c"})
                     .add_reals("y", std::vector<double>{1, 2, 6, 1, 2, 3, NAN})
                     .build();
  // Those of "b" sum to one and a rounding error.
  data.set_weights(std::vector<double>{1, 1, 1, 0.34, 0.56, 0.1, 0});
  Dag dag{2};
  REQUIRE(dag.add_arc(0, 1));
  const std::vector<LinearGaussian> functions = fit<HybridNetwork>(dag, data).cpds(data.variables()[1]);
  CHECK(functions[0].variance[0] == Near{7});
  CHECK(functions[1] == functions[2]);
}

TEST_CASE("A counted row with a gap is completed case by case", "[gaussian]") {
  Dataset data = DatasetBuilder{}
                     .add_reals("x", std::vector{-1, -1, 1, 1, -1, 1})
                     .add_reals("y", std::vector<double>{-1, 1, -1, 1, NAN, NAN})
                     .build();
  data.set_weights(std::vector<double>{5, 5, 5, 5, 100, 100});
  struct Probe {
    [[nodiscard]] static Dag learn(const Dataset& completed) {
      CHECK(completed.size() == 220);
      return Dag{2};
    }
  };
  CHECK(learn_network<HybridNetwork>(data, Probe{}).graph().arc_count() == 0);
}

TEST_CASE("Mixed tables in validation, classes of graphs and discrete learners", "[gaussian]") {
  HybridNetwork net;
  const auto before = net.add_variable<double>("a");
  const auto kind = net.add_variable<bool>("kind");
  const auto after = net.add_variable<double>("z");
  net.set_cpt(kind, {0.5, 0.5});
  net.set_cpds(before | kind, {{.intercept = -10}, {.intercept = 10}});
  net.set_cpd(after | before, {.weights = 1});
  const Dataset data = sample(net, 60);
  const auto refit = [&](const Dataset& rows) { return fit(net, rows); };
  CHECK(cross_validate(data, refit, {.folds = 3, .target = "kind"}).accuracy == 1);
  CHECK_REFUSED(cross_validate(data, refit, {.target = "a"}), InvalidArgument, "'a' is real");
  CHECK(fit<HybridNetwork>(cpdag(net.graph()), data).graph().has_arc(kind.index(), before.index()));
  CHECK(member_of(cpdag(net.graph()), data).has_arc(kind.index(), before.index()));
  CHECK_REFUSED(NeighbourhoodSelection{}.learn(data), InvalidArgument, "column 'a' is real");
}

TEST_CASE("Equal rows make no spike, and a tree leads no arc from a real column", "[gaussian]") {
  const Dataset data = DatasetBuilder{}
                           .add_reals("fare", std::vector{7, 7, 7, 1, 3, 5})
                           .add_labels("port", std::vector{1, 1, 1, 4, 4, 4})
                           .build();
  const HybridNetwork net = fit<HybridNetwork>(ChowLiu{}.learn(data), data);
  CHECK(net.cpds(net.variable("fare"))[0].variance[0] == Near{8.0 / 4 / 3});
  CHECK(net.cpds(net.variable("fare"))[1].variance[0] == Near{4});
  CHECK(to_matrix(data, {"port", "fare"})(5, 0) == 4);
  CHECK(to_matrix(data)(5, 0) == 5);
  CHECK_REFUSED(Evidence{net}.observe("port", 1), InvalidArgument, "write the label as text");
}

TEST_CASE("Real models and cases are stored exactly", "[gaussian]") {
  RandomStream random{7};
  const HybridNetwork net = testing::random_gaussian_network<true>(random, 8, 3);
  const HybridNetwork read = parse_sepset<HybridNetwork>(to_sepset(net));
  for (const Variable<>& variable : net.variables())
    CHECK((!variable.is_real() || net.cpds(variable) == read.cpds(read.variable(variable.name()))));
  CHECK(to_sepset(read) == to_sepset(net));
  CHECK_REFUSED(parse_sepset<GaussianNetwork>(to_sepset(net)), FileError, "3:1: variable 'v0' is discrete");
  CHECK_REFUSED(parse_sepset<BayesianNetwork<>>(to_sepset(net)), FileError, "holds a gaussian_network");

  const std::string text =
      "sepset 1\ngaussian_field\nreal \"a\" 1\nreal \"b\" 1\nfactor [ 1 ] [ 2 6 ] 0.5\nprecision 0 0 "
      "4\ninformation 0 2\nend\n";
  const auto field = parse_sepset<GaussianField>(text);
  CHECK(to_sepset(field) == text);
  CHECK(JunctionTree{field}.mpe().coordinates() == std::vector{0.5, 3.0});

  const testing::ScratchFolder folder;
  Dataset cases = sample(net, 20);
  cases.push_back(testing::random_real_evidence(net, random));
  write_csv(folder.path() / "cases.csv", cases);
  CHECK(read_csv(folder.path() / "cases.csv", net) == cases);
}

TEST_CASE("Measurements in a table are real, and codes are not", "[gaussian]") {
  const testing::ScratchFolder folder;
  std::string text = "id,code,mass,mark\n";
  for (int row = 0; row < 300; ++row)
    sepset::detail::append(text, {row, ",", row % 3, ",", row * 37 % 300 / 7.0, ",", row * 7 % 30, "\n"});
  CHECK_REFUSED(read_csv(folder.write("a.csv", text)), FileError, "column 'id' holds rising whole numbers");
  const Dataset data = read_csv(folder.path() / "a.csv", {.ignored_columns = {"id"}});
  CHECK(data.variables().at("code").cardinality() == 3);
  CHECK(data.numbers(data.variables().at("mass"))[1] == 5.28571);
  CHECK(data.numbers(data.variables().at("mark"))[299] == 23);
  CHECK_REFUSED(read_csv(folder.write("b.csv", text + "300,1,heavy,2\n")), FileError,
                "302:3: column 'mass' needs a number");
}

TEST_CASE("Gaussian scores, tests and searches equal bnlearn 5.1", "[public_learning]") {
  const auto folder = testing::data_folder();
  if (!folder) return;
  const Dataset data = read_csv(*folder / "sets/bnlearn/gaussian.test.csv");
  const Dag dag = HillClimbing{}.learn(data);
  CHECK(score_of(dag, data) == Near{-53221.347788429});
  CHECK(score_of(dag, data, BGe{}) == Near{-53258.94161814});
  CHECK(score_of(dag, data, BGe{3, 5}) == Near{-53323.257368939});
  CHECK(structural_hamming_distance(PcStable{FisherZ{}}.learn(data), cpdag(dag)) == 0);
  const Registry& columns = data.variables();
  const LinearGaussian fitted = fit<GaussianNetwork>(dag, data).cpd(columns.at("F"));
  CHECK(fitted.intercept[0] == Near{-0.0060473208505753, 1e-9});
  CHECK(std::sqrt(fitted.variance[0]) == Near{0.99614748634648});
  CHECK(test_independence(data, columns[2], columns[5], {columns[0], columns[1]}, FisherZ{}).p_value ==
        Near{0.78230635144516, 1e-9});
  CHECK(test_independence(data, columns[2], columns[5], {columns[0], columns[1]}).p_value ==
        Near{0.782200439483266, 1e-9});

  const Dataset mixed = read_csv(*folder / "sets/bnlearn/clgaussian.test.csv");
  CHECK(score_of(HillClimbing{}.learn(mixed), mixed) == Near{-20291.321887318});
}

}  // namespace gaussian_learning_test
