#include <sepset/family/dynamic_filter.hpp>
#include <sepset/family/dynamic_learning.hpp>
#include <sepset/io/sepset_dynamic_network.hpp>

#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

/// Two coupled chains of unequal sizes, and a sensor of both.
struct CoupledChains {
  BayesianNetwork<> slice;
  Variable<> mode = slice.add_variable("mode", 2);
  Variable<> level = slice.add_variable("level", 3);
  Variable<bool> alarm = slice.add_variable<bool>("alarm");

  DynamicBayesianNetwork<> network() {
    slice.set_cpt(mode, {0.7, 0.3});
    slice.set_cpt(level | mode, {{0.5, 0.3, 0.2}, {0.1, 0.3, 0.6}});
    slice.set_cpt(alarm | (level, mode),
                  {{0.9, 0.1}, {0.8, 0.2}, {0.6, 0.4}, {0.5, 0.5}, {0.3, 0.7}, {0.05, 0.95}});
    DynamicBayesianNetwork dbn{slice};
    dbn.set_transition(mode | dbn.previous(mode), {{0.9, 0.1}, {0.25, 0.75}});
    dbn.set_transition(
        level | (dbn.previous(level), mode),
        {{0.8, 0.2, 0}, {0.4, 0.6, 0}, {0.3, 0.6, 0.1}, {0.1, 0.5, 0.4}, {0, 0.5, 0.5}, {0, 0.1, 0.9}});
    return dbn;
  }
};

/// P(the first `steps` rows) by enumeration of the unrolled network.
double sequence_probability(const DynamicBayesianNetwork<>& dbn, const Dataset& sequence, std::size_t steps) {
  const auto net = dbn.unrolled(steps);
  const Index n = dbn.variables().size();
  std::vector<Index> extents(net.variables().size());
  std::vector<State> free(extents.size());
  for (Index i = 0; i < extents.size(); ++i)
    extents[i] = sequence.column(i % n)[i / n] == unobserved ? net.variables()[i].cardinality() : 1;
  Evidence states{net};
  double sum = 0;
  do {
    for (Index i = 0; i < extents.size(); ++i)
      states.unchecked_states()[i] = extents[i] == 1 ? sequence.column(i % n)[i / n] : free[i];
    sum += std::exp(net.log_probability(states));
  } while (next_entry(free, extents));
  return sum;
}

}  // namespace

TEST_CASE("The dynamic filter equals enumeration of the unrolled network", "[latent]") {
  CoupledChains chains;
  const auto dbn = chains.network();
  const auto net = dbn.unrolled(3);
  CHECK(net.tie_of(net.variable("alarm[0]")) == net.tie_of(dbn.in_slice(net, chains.alarm, 2)));
  CHECK(net.tie_of(net.variable("mode[1]")) == net.tie_of(net.variable("mode[2]")));
  CHECK(net.tie_of(net.variable("mode[0]")) == no_index);
  Dataset sequence{dbn};
  sequence.push_back({chains.alarm.is(true)});
  sequence.push_back({chains.alarm.is(false), chains.level.is(0)});
  sequence.push_back({});
  sequence.push_back({chains.alarm.is(true)});
  DynamicFilter filter{dbn};
  for (std::size_t t = 0; t < 4; ++t) {
    filter.step(sequence[t]);
    const double total = sequence_probability(dbn, sequence, t + 1);
    CHECK(filter.log_evidence() == near_log(std::log(total)));
    Dataset narrowed = sequence;
    narrowed.set(t, chains.mode, 1);
    CHECK(filter.marginal(chains.mode)[1] == Near{sequence_probability(dbn, narrowed, t + 1) / total});
  }
  filter.reset();
  CHECK_REFUSED(filter.marginal("mode"), InvalidArgument, "no step");
  filter.step({chains.level.is(0)});
  CHECK_REFUSED(filter.step({chains.level.is(2)}), ImpossibleEvidence, "step 1");
  filter.step({chains.level.is(1)});
  CHECK(filter.log_evidence() ==
        Near{std::log(0.35 * (0.9 * 0.2 + 0.1 * 0.6) + 0.03 * (0.25 * 0.2 + 0.75 * 0.6))});
  DynamicFilter independent{DynamicBayesianNetwork{chains.slice}};
  for (int t = 0; t < 2; ++t) independent.step({chains.mode.is(1)});
  CHECK(independent.log_evidence() == Near{2 * std::log(0.3)});
  CHECK_REFUSED(DynamicFilter(dbn, {.memory_limit = 100}), OverBudget, "belief over the 2 variables");
}

TEST_CASE("The dynamic filter keeps a state that is only very improbable", "[latent]") {
  BayesianNetwork slice;
  const auto coin = slice.add_variable("coin", 3);
  const auto heads = slice.add_variable<bool>("heads");
  slice.set_cpt(coin, {0.5, 0.5, 0});
  slice.set_cpt(heads | coin, {{0.1, 0.9}, {0.9, 0.1}, {0.5, 0.5}});
  DynamicBayesianNetwork dbn{slice};
  dbn.set_transition(coin | dbn.previous(coin), {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}});
  DynamicFilter filter{dbn};
  for (int t = 0; t < 2001; ++t) filter.step({heads.is(t < 1000)});
  CHECK(filter.marginal(coin)[1] == Near{0.9, 1e-9});
  CHECK(filter.marginal(coin)[2] == 0);
  CHECK(filter.log_evidence() == Near{1000 * std::log(0.09) + std::log(0.5), 1e-11});
}

TEST_CASE("Complete sequences are counted, with tied tables", "[latent]") {
  CoupledChains chains;
  const auto dbn = chains.network();
  std::vector<Dataset> sequences = sample(dbn, 30, 20);
  for (std::size_t i = 0; i < 30; ++i) sequences[i].resize(i % 20);
  std::vector<double> starts(2);
  std::vector<double> moves(4);
  std::vector<double> alarms(2);
  for (const Dataset& rows : sequences) {
    for (std::size_t t = 0; t < rows.size(); ++t) {
      const State mode = rows.at(t, chains.mode);
      t == 0 ? ++starts[mode] : ++moves[2 * rows.at(t - 1, chains.mode) + mode];
      if (mode == 0 && rows.at(t, chains.level) == 0) ++alarms[rows.at(t, chains.alarm)];
    }
  }
  const auto learned = fit(dbn, sequences);
  CHECK(learned.first_slice().row(chains.mode)[1] == Near{starts[1] / (starts[0] + starts[1])});
  CHECK(learned.transition(chains.mode).values()[2] == Near{moves[2] / (moves[2] + moves[3])});
  CHECK(learned.transition(chains.alarm).values()[1] == Near{alarms[1] / (alarms[0] + alarms[1])});
  CHECK(!learned.has_transition(chains.alarm));
  CHECK(fit(dbn, {}).transition(chains.mode).values()[0] == 0.5);
}

TEST_CASE("EM on sequences of several lengths maximises their enumerated likelihood", "[latent]") {
  CoupledChains chains;
  const auto dbn = chains.network();
  std::vector<Dataset> sequences = sample(dbn, 24, 4);
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    for (std::size_t t = 0; t < 4; ++t) sequences[i].edit_column(0).set(t, unobserved);
    sequences[i].edit_column(1).set(i % 3, unobserved);
    sequences[i].resize(1 + i % 4);
  }
  const auto log_likelihood = [&](const DynamicBayesianNetwork<>& model) {
    double sum = 0;
    for (const Dataset& rows : sequences) sum += std::log(sequence_probability(model, rows, rows.size()));
    return sum;
  };
  FitReport report;
  auto learned = fit(dbn, sequences, MaximumLikelihood{},
                     {.max_iterations = 1, .starts_from_tables = true, .report = &report});
  CHECK(report.objective == Near{log_likelihood(dbn)});
  // The new row follows from the likelihood's derivatives by the old one.
  const auto counts_from = [&](std::size_t t, std::size_t i, State from, State to) {
    Dataset narrowed = sequences[i];
    narrowed.set(t - 1, chains.mode, from);
    narrowed.set(t, chains.mode, to);
    return sequence_probability(dbn, narrowed, narrowed.size()) /
           sequence_probability(dbn, sequences[i], narrowed.size());
  };
  double stays = 0;
  double leaves = 0;
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    for (std::size_t t = 1; t < sequences[i].size(); ++t) {
      stays += counts_from(t, i, 0, 0);
      leaves += counts_from(t, i, 0, 1);
    }
  }
  CHECK(learned.transition(chains.mode).values()[0] == Near{stays / (stays + leaves)});
  learned = fit(dbn, sequences, MaximumLikelihood{}, {.max_iterations = 30, .threads = 1});
  CHECK(log_likelihood(learned) > log_likelihood(dbn));
  CHECK(to_sepset(learned) ==
        to_sepset(fit(dbn, sequences, MaximumLikelihood{}, {.max_iterations = 30, .threads = 3})));
}

TEST_CASE("Dynamic networks round-trip, and refuse bad input", "[latent]") {
  using Dynamic = DynamicBayesianNetwork<>;
  CoupledChains chains;
  auto dbn = chains.network();
  const std::string text = to_sepset(dbn);
  const auto read = parse_sepset<Dynamic>(text);
  CHECK(to_sepset(read) == text);
  CHECK(!read.has_transition(read.first_slice().variable("alarm")));
  const std::string head = R"(sepset 1 dynamic_bayesian_network variable "a[0]" 1 [ ] variable "a[1]" 1 [ ] )";
  CHECK_REFUSED(parse_sepset<Dynamic>(
                    head + "factor [ 1 0 ] double potentials [ 1 ] factor [ 1 ] double potentials [ 1 ] end"),
                FileError, "slice before");
  CHECK_REFUSED(parse_sepset<Dynamic>(head + "end"), FileError, "has no table");
  CHECK_REFUSED(parse_sepset<Dynamic>("sepset 1 dynamic_bayesian_network end"), FileError, "needs a variable");
  CHECK_REFUSED(dbn.set_transition(dbn.previous(chains.mode) | chains.mode, {{1, 0}, {0, 1}}), InvalidModel,
                "only be a parent");
  dbn.set_transition(chains.mode | chains.alarm, {{1, 0}, {0, 1}});
  CHECK_REFUSED(dbn.unrolled(2), InvalidModel, "cycle");
}

TEST_CASE("Two chains may share one transition", "[latent]") {
  BayesianNetwork slice;
  const Variable<> a = slice.add_variable("a", 2);
  const Variable<> b = slice.add_variable("b", 2);
  for (const Variable<>& variable : {a, b}) slice.set_cpt(variable, {0.5, 0.5});
  DynamicBayesianNetwork dbn{slice};
  dbn.set_transition(a | dbn.previous(a), {{0.9, 0.1}, {0.25, 0.75}});
  dbn.tie_transition(b | dbn.previous(b), a);
  const auto net = dbn.unrolled(2);
  CHECK(net.row("b[1]", {"1"})[1] == 0.75);
  CHECK(net.tie_of(net.variable("b[1]")) == net.tie_of(net.variable("a[1]")));
}
