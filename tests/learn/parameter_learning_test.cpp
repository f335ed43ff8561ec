#include <sepset/data.hpp>
#include <sepset/infer/forward_sampling.hpp>
#include <sepset/infer/information.hpp>
#include <sepset/learn.hpp>
#include <sepset/model.hpp>

#include "support/enumeration.hpp"
#include "support/structured_models.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

void hide_cells(Dataset& data, double share, RandomStream& random) {
  for (Index variable = 0; variable < data.variables().size(); ++variable) {
    for (std::size_t row = 0; row < data.size(); ++row) {
      if (random.uniform() < share) data.edit_column(variable).set(row, unobserved);
    }
  }
}

/// A ring of spins with a coupling for each pair, or one that they share.
FactorGraph<> spin_ring(const std::vector<double>& couplings, bool is_shared) {
  FactorGraph<> ring;
  ring.add_variables(couplings.size(), 2, [](std::size_t i) { return "s" + std::to_string(i); });
  const auto table = [](double coupling) {
    return Table<>{{2, 2}, {-coupling, coupling, coupling, -coupling}, Entries::energies};
  };
  const SharedFunction shared = ring.add_function(table(couplings[0]));
  for (Index i = 0; i < couplings.size(); ++i) {
    const Scope pair{ring.variables()[i], ring.variables()[(i + 1) % ring.variables().size()]};
    is_shared ? ring.add_factor(pair, shared) : ring.add_factor(pair, table(couplings[i]));
  }
  return ring;
}

double coupling_of(const FactorGraph<>& ring, Index factor) {
  const std::vector<double> energies = ring.factor(factor).values();
  return (energies[1] + energies[2] - energies[0] - energies[3]) / 4;
}

}  // namespace

TEST_CASE("tables are counts plus the prior, and unseen rows are reported", "[learn]") {
  const Dataset data = DatasetBuilder{}
                           .add_labels("a", std::vector{0, 0, 0, 1}, {"0", "1", "2"})
                           .add_labels("b", std::vector{0, 1, 1, 1})
                           .build();
  Dag dag{2};
  REQUIRE(dag.add_arc(0, 1));
  FitReport report;
  const Variable<>& b = data.variables()[1];
  CHECK(fit(dag, data, MaximumLikelihood{}, {.report = &report}).cpt(b).values() ==
        std::vector{1.0 / 3, 2.0 / 3, 0.0, 1.0, 0.5, 0.5});
  CHECK((report.unseen.size() == 1 && report.unseen[0].first == "a=2" && report.iterations == 0));
  CHECK(fit(dag, data, Dirichlet{1.0}).cpt(b).values()[0] == Near{0.4});
  CHECK(fit(dag, data, BDeu{6}).cpt(b).values()[0] == Near{0.4});
  CHECK(fit(dag, data, [](const TableCell& cell) { return 1.0 + 2 * cell.state; }).cpt(b).values()[5] ==
        Near{0.75});

  ParameterCounts online{network_of(dag, data), K2{}};
  for (std::size_t row = 0; row < 4; ++row) online.add(data.select(std::vector{row}));
  CHECK(online.network().cpt(b).values() == fit(dag, data, K2{}).cpt(b).values());

  BayesianNetwork<> pattern;
  const auto coin = pattern.add_variable<bool>("coin");
  pattern.set_cpt(coin, {0.5, 0.5});
  const BayesianNetwork<> coins = PlateModel{pattern, {{"toss", 2, {coin}}}}.unrolled();
  const Dataset tosses = DatasetBuilder{}
                             .add_labels("coin[1]", std::vector{"true", "false"})
                             .add_labels("coin[0]", std::vector{"true", "true"})
                             .build();
  const auto fitted = fit(coins, tosses);
  CHECK((fitted.row("coin[0]")["true"] == 0.75 && fitted.tie_of(coins.variable("coin[1]")) != no_index));
}

TEST_CASE("expected counts equal enumeration", "[learn]") {
  RandomStream random{1};
  for (int trial = 0; trial < 6; ++trial) {
    const auto net = random_model<BayesianNetwork<>>({.variables = 5}, random);
    Dataset data = sample(net, trial == 0 ? 3 : 150);
    hide_cells(data, 0.4, random);
    data.set_weights(random_weights(data.size(), random));
    const auto gradient = JunctionTree{net}.log_partition_gradient(data);
    std::vector<double> expected(net.cpt(net.variables()[2]).values().size());
    double log_sum = 0;
    for (std::size_t row = 0; row < data.size(); ++row) {
      const Enumeration truth{net, data[row]};
      const std::vector<double> family =
          truth.project(net.cpt(net.variables()[2]).scope().indices_in(net.variables()));
      for (std::size_t i = 0; i < family.size(); ++i) expected[i] += data.weight(row) * family[i] / truth.sum();
      log_sum += data.weight(row) * std::log(truth.sum());
    }
    CHECK(gradient.value == near_log(log_sum));
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK(gradient.by_log(2).values()[i] == Near{expected[i], 1e-11});
  }
}

TEST_CASE("EM never falls, and nears the truth", "[learn]") {
  RandomStream random{2};
  const auto net = random_model<BayesianNetwork<>>({.variables = 6, .most_states = 3, .zeros = 0}, random);
  Dataset data = sample(net, 4000);
  const auto counted = fit(net, data);
  // A row that says nothing takes the data to EM, and changes no estimate.
  data.resize(4001);
  const auto by_em = fit(net, data, MaximumLikelihood{}, {.tolerance = 1e-13});
  CHECK(kl_divergence(counted, by_em) < 1e-12);
  hide_cells(data, 0.3, random);
  double previous = -HUGE_VAL;
  const auto never_falls = [&](const Progress& progress) {
    CHECK(progress.value >= std::exchange(previous, progress.value) - 1e-8);
    return true;
  };
  FitReport report;
  const auto fitted = fit(net, data, Dirichlet{1}, {.threads = 1, .progress = never_falls, .report = &report});
  CHECK((report.converged && report.iterations > 3));
  CHECK(kl_divergence(net, fitted) < 0.02);
  CHECK(printed(fit(net, data, Dirichlet{1}, {.threads = 3})) == printed(fitted));
  CHECK(kl_divergence(fitted, fit(net, data, Dirichlet{1}, {.max_iterations = 6}, BeliefExpectation{})) < 0.02);
}

TEST_CASE("EM tells a hidden variable's states apart", "[learn]") {
  BayesianNetwork<> net;
  net.add_variables(5, 2, [](std::size_t i) { return std::to_string(i); });
  net.set_cpt(net.variables()[0], {0.5, 0.5});
  for (Index i = 1; i < 5; ++i) net.set_cpt(net.variables()[i] | net.variables()[0], {{0.9, 0.1}, {0.1, 0.9}});
  const Dataset all = sample(net, 3000);
  const auto fitted =
      fit(net, all.select_columns(std::vector{1U, 2U, 3U, 4U}), MaximumLikelihood{}, {.restarts = 1});
  CHECK(std::abs(fitted.row("1", {"0"})[0] - fitted.row("1", {"1"})[0]) == Near{0.8, 0.05});
  const auto learn = [](const Dataset& rows) { return fit(Tan{"0"}.learn(rows), rows, K2{}); };
  // A majority of four, with ties split evenly, is right 97.2% of the time.
  CHECK(cross_validate(all, learn, {.folds = 3, .target = "0"}).accuracy == Near{0.972, 0.015});
}

TEST_CASE("a fitted field matches the data's moments, and each method recovers planted couplings", "[learn]") {
  const std::vector<double> couplings{0.6, -0.5, 0.4, 0.7, -0.3, 0.5};
  const FactorGraph<> truth = spin_ring(couplings, false);
  const Dataset data = JunctionTree{truth}.sample({}, 10'000);
  const FactorGraph<> blank = spin_ring(std::vector<double>(6), false);
  const auto check = [&](const FactorGraph<>& fitted, double moment_tolerance) {
    for (Index factor = 0; factor < 6; ++factor)
      CHECK(coupling_of(fitted, factor) == Near{couplings[factor], 0.06, 1});
    double both = 0;
    for (std::size_t row = 0; row < data.size(); ++row)
      both += data.column(0)[row] * data.column(1)[row] / 10'000.0;
    const Enumeration all{fitted, Evidence{fitted}};
    CHECK(all.project({0, 1})[3] / all.sum() == Near{both, moment_tolerance, 1});
  };
  IterationReport report;
  check(fit(blank, data, ExactLikelihood{}, {.report = &report}), 1e-6);
  CHECK(report.converged);
  const double highest = report.objective;
  check(fit(blank, data, ProportionalFitting{}, {.report = &report}), 1e-6);
  CHECK(report.objective == Near{highest, 1e-8});
  check(fit(blank, data, ExactLikelihood{BeliefExpectation{}}), 0.02);
  check(fit(blank, data, Pseudolikelihood{}), 0.01);
  check(fit(blank, data, PersistentContrastiveDivergence{}), 0.01);
  CHECK(std::abs(coupling_of(fit(blank, data, ExactLikelihood{}, {.l2 = 0.5}), 0)) < 0.25);
  CHECK(coupling_of(fit(blank, data, ExactLikelihood{}, {.l1 = 0.11}), 4) == 0);
  const UndirectedGraph selected = NeighbourhoodSelection{}.learn(data);
  CHECK(selected.edge_count() == 6);
  for (Index i = 0; i < 6; ++i) CHECK(selected.has_edge(i, (i + 1) % 6));

  RandomStream random{3};
  Dataset gappy = JunctionTree{spin_ring(std::vector(6, 0.5), true)}.sample({}, 3000);
  hide_cells(gappy, 0.2, random);
  const FactorGraph<> tied = fit(spin_ring(std::vector<double>(6), true), gappy);
  CHECK((coupling_of(tied, 0) == Near{0.5, 0.06} && coupling_of(tied, 3) == coupling_of(tied, 0)));
}

TEST_CASE("EM leaves a row uniform that no cell informs", "[learn]") {
  const Dataset data = DatasetBuilder{}
                           .add_labels("a", std::vector{"x", "x", "y"})
                           .add_labels("b", std::vector{"u", "v", ""})
                           .build();
  Dag dag{2};
  REQUIRE(dag.add_arc(0, 1));
  CHECK(fit(dag, data).cpt(data.variables()[1]).values()[2] == Near{0.5, 1e-12});
}
