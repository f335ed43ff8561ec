#include "support/engines.hpp"
#include "support/random_models.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

struct Lawn {
  BayesianNetwork<> net;
  Variable<bool> rain = net.add_variable<bool>("rain");
  Variable<bool> wet = net.add_variable<bool>("wet");

  Lawn() {
    net.set_cpt(rain, {0.8, 0.2});
    net.set_cpt(wet | rain, {{0.9, 0.1}, {0.2, 0.8}});
  }
};

template <typename Posterior>
std::vector<double> all_numbers(const Posterior& posterior) {
  std::vector<double> numbers{posterior.log_partition()};
  for (const Variable<>& variable : posterior.variables()) {
    for (const double probability : posterior.marginal(variable)) numbers.push_back(probability);
  }
  return numbers;
}

}  // namespace

TEMPLATE_TEST_CASE("Impossible evidence is reported, also from a part that the targets do not depend on",
                   "[promises]", Tree, Elimination) {
  Lawn lawn;
  const auto a = lawn.net.add_variable<bool>("a");
  const auto copy = lawn.net.add_variable<bool>("copy");
  lawn.net.set_cpt(a, {0.75, 0.25});
  lawn.net.set_cpt(copy | a, {{1, 0}, {0, 1}});
  const auto engine = TestType::make(lawn.net, {.targets = {lawn.rain}});
  CHECK(engine.infer({copy.is(true)}).log_evidence() == Near{std::log(0.25)});

  const Evidence contradiction{lawn.net, {a.is(true), copy.is(false)}};
  const auto posterior = engine.infer(contradiction);
  CHECK(posterior.log_evidence() == -HUGE_VAL);
  CHECK(engine.mpe(contradiction).log_value() == -HUGE_VAL);
  CHECK_REFUSED(posterior.marginal(lawn.rain), ImpossibleEvidence, "probability zero");
  CHECK_REFUSED(engine.mpe(contradiction).assignment(), ImpossibleEvidence, "probability zero");
  CHECK_REFUSED(engine.joint({lawn.rain}, contradiction), ImpossibleEvidence, "probability zero");
  CHECK_REFUSED(engine.infer({}).marginal(a), InvalidArgument, "'a' was not among the query's targets");
}

TEMPLATE_TEST_CASE("Cost is known first, and a query over budget is refused", "[promises]", Tree, Elimination) {
  const auto field = lattice(14);
  const auto engine = TestType::make(field, {.memory_limit = 100'000, .operation_limit = 0});
  const Cost cost = engine.cost();
  CHECK(cost.width >= 14);  // The treewidth of the lattice.
  CHECK(cost.largest_clique_entries == std::pow(2, cost.width + 1));
  CHECK(cost.bytes > 100'000);
  CHECK(cost.operations > cost.total_clique_entries);
  CHECK(engine.cost({}, {}, Task::partition).operations < cost.operations / 2);
  CHECK_REFUSED(engine.infer(), OverBudget, "variables: " + cost.largest_clique[0].name());

  Evidence stripes{field};
  for (const Variable<>& site : field.variables()) {
    if (site.index() / 14 % 3 == 2) stripes.observe(site, 0);
  }
  CHECK(engine.cost(stripes).bytes < 100'000);
  CHECK(std::isfinite(engine.infer(stripes).log_partition()));
}

TEMPLATE_TEST_CASE("A model past size_t builds, and its query is refused", "[promises]", Tree, Elimination) {
  const auto engine = TestType::make(lattice(30, 8), {.memory_limit = dynamic});
  CHECK(engine.cost().is_lower_bound);
  CHECK_REFUSED(engine.infer(), OverBudget, "needs at least");

  using Flat = double (*)(std::span<const State>);
  FactorGraph<Flat> wide;
  Scope all;
  for (int i = 0; i < 5000; ++i) all.push_back(wide.add_variable<bool>(std::to_string(i)));
  wide.add_factor(all, Flat{[](std::span<const State> /*states*/) { return 1.0; }});
  const auto unexpanded = TestType::make(wide);
  CHECK_REFUSED(unexpanded.infer(), OverBudget, "5000 variables");
  Evidence all_seen{wide};
  for (const Variable<>& variable : all) all_seen.observe(variable, 0);
  CHECK(unexpanded.cost(all_seen).bytes > 1e18);
}

TEST_CASE("A forward pass holds few messages at once, however many meet in a bucket", "[promises]") {
  MarkovRandomField machine;
  for (int i = 0; i < 12; ++i) machine.add_variable<bool>("hidden" + std::to_string(i));
  for (int i = 0; i < 500; ++i) {
    const auto visible = machine.add_variable<bool>("visible" + std::to_string(i));
    for (Index hidden = 0; hidden < 12; ++hidden)
      machine.add_factor({visible, machine.variables()[hidden]}, {1, 2, 3, 4});
  }
  const auto engine = Elimination::make(machine);
  CHECK(engine.cost({}, {}, Task::partition).bytes < 2e6);  // Each of the 500 messages has 32 KiB.
  CHECK(engine.joint_cost(machine.markov_blanket(machine.variable("visible0"))).bytes > 2 * 32768);
}

TEST_CASE("A junction tree specialises where its general plan is over the limit", "[promises]") {
  const auto field = lattice(4);
  const auto engine =
      Tree::make(field, {.memory_limit = static_cast<std::size_t>(Tree::make(field).cost().bytes / 2)});
  Evidence most{field};
  for (Index site = 0; site < 12; ++site) most.observe(field.variables()[site], 0);
  CHECK(engine.log_partition(most) == Near{Tree::make(field).log_partition(most)});
}

TEST_CASE("A typed handle's order never swaps bare numbers", "[promises]") {
  BayesianNetwork net;
  net.set_cpt(net.add_variable("smoker", {"yes", "no"}), {0.5, 0.5});
  const auto smoker = net.variable<bool>("smoker");
  const auto engine = Tree::make(net);
  CHECK(engine.infer(Evidence{net}.observe_likelihood(smoker, {0.1, 0.9})).marginal(smoker)[true] == Near{0.9});
  CHECK_REFUSED(engine.infer(Dataset{net, 1}).marginal(smoker), InvalidArgument, "as yes, no");
  CHECK_REFUSED(engine.infer().marginal(smoker).vector(), InvalidArgument, "as yes, no");
}

TEST_CASE("Barren variables cost nothing", "[promises]") {
  RandomStream random{1};
  const auto net = random_model<BayesianNetwork<>>({.variables = 300, .largest_scope = 4}, random);
  const Variable<> root = net.variables()[topological_order(net.graph())[0]];
  const auto engine = Elimination::make(net);
  CHECK(engine.cost().bytes > 1e10);
  CHECK(engine.infer({}, {.targets = {root}}).marginal(root)[0] == Near{net.row(root)[0]});
}

TEMPLATE_TEST_CASE("Permuting variables, parents and states changes nothing", "[promises]", Tree, Elimination) {
  for (Index seed = 0; seed < 20; ++seed) {
    RandomStream random{seed};
    const auto net = random_model<BayesianNetwork<>>({.variables = 25, .largest_scope = 4, .zeros = 0}, random);
    BayesianNetwork<> permuted;
    for (const Index index : shuffled(25, random)) {
      std::vector<std::string> labels;
      for (const State state : shuffled(net.variables()[index].cardinality(), random))
        labels.push_back(std::to_string(state));
      permuted.add_variable(net.variables()[index].name(), labels);
    }
    for (const Variable<>& variable : net.variables()) {
      const Variable<> twin = permuted.variable(variable.name());
      const Scope parents = net.parents(variable);
      for (std::size_t i = parents.size(); i-- > 0;)
        permuted.add_arc(permuted.variable(parents[i].name()), twin);
      std::vector<State> states(parents.size());
      do {
        std::vector<std::string> labels;
        labels.reserve(states.size());
        for (const State state : states) labels.push_back(std::to_string(state));
        const auto row = net.row(variable.name(), {labels.begin(), labels.end()});
        std::vector<double> values;
        for (State state = 0; state < twin.cardinality(); ++state) values.push_back(row[twin.label(state)]);
        permuted.set_row(twin.name(), {labels.rbegin(), labels.rend()}, values);
      } while (next_entry(states, parents.extents()));
    }
    const auto one = TestType::make(net).infer({net.variable("v3").is("0"), net.variable("v20").is("0")});
    const auto other =
        TestType::make(permuted).infer({permuted.variable("v20").is("0"), permuted.variable("v3").is("0")});
    REQUIRE(one.log_evidence() == near_log(other.log_evidence()));
    for (const Variable<>& variable : net.variables())
      REQUIRE(one.marginal(variable)["0"] == Near{other.marginal(variable.name())["0"]});
  }
}

TEMPLATE_TEST_CASE("Odd models work", "[promises]", Tree, Elimination) {
  CHECK(TestType::make(BayesianNetwork{}).infer({}).log_evidence() == 0);
  CHECK(TestType::make(BayesianNetwork{}).mpe().assignment().states().empty());

  MarkovRandomField field;
  const auto lonely = field.add_variable("lonely", 4);
  const auto a = field.add_variable("a", 2);
  const auto b = field.add_variable("b", 2);
  Scope constants;
  for (int i = 0; i < 100; ++i) constants.push_back(field.add_variable("constant" + std::to_string(i), 1));
  field.add_factor(constants, {5});
  for (int copy = 0; copy < 2; ++copy) field.add_factor({a, b}, {{0, 3}, {3, 0}});
  const auto engine = TestType::make(field);
  CHECK(engine.log_partition() == Near{std::log(4 * 5 * 18)});
  CHECK(engine.infer().marginal(lonely)[3] == 0.25);
  CHECK(engine.infer().marginal(constants[7])[0] == 1);
  CHECK(engine.log_partition({lonely.is(1), a.is(0), b.is(1)}) == Near{std::log(45)});
  CHECK(engine.mpe()[a] != engine.mpe()[b]);  // Choosing each tied variable on its own would give a zero.
}

TEMPLATE_TEST_CASE("Answers have the same bits on any number of threads, whatever was asked before",
                   "[promises]", Tree, Elimination) {
  const auto field = lattice(9, 4);
  const auto engine = TestType::make(field);
  const std::vector<double> expected = all_numbers(engine.infer({}, {.threads = 1}));
  auto workspace = engine.make_workspace();
  for (const unsigned threads : {2U, 3U}) {
    engine.infer({field.variables()[threads].is(0)}, workspace);
    CHECK(all_numbers(engine.infer({}, workspace, {.threads = threads})) == expected);
  }
}

TEMPLATE_TEST_CASE("Engines and answers are safe to hold", "[promises]", Tree, Elimination) {
  const auto from_temporaries = TestType::make(Lawn{}.net).infer().marginal("wet");
  CHECK(from_temporaries["true"] == Near{0.24});

  Lawn lawn;
  auto engine = TestType::make(lawn.net);
  const auto copy = engine;
  auto workspace = engine.make_workspace();
  const auto held = engine.infer({lawn.wet.is(true)}, workspace).marginal(lawn.rain);
  lawn.net.set_cpt(lawn.rain, {0.5, 0.5});
  CHECK(engine.infer({}, workspace).marginal(lawn.rain)[true] == Near{0.2});
  engine.update(lawn.net);
  CHECK(engine.infer({}, workspace).marginal(lawn.rain)[true] == Near{0.5});
  CHECK(copy.infer({}, workspace).marginal(lawn.rain)[true] == Near{0.2});
  CHECK(held[true] == Near{2.0 / 3});
  CHECK(TestType::make(Lawn{}.net).infer({}, workspace).marginal("rain")["true"] == Near{0.2});

  const Lawn other;
  CHECK_REFUSED(engine.infer({other.wet.is(true)}), InvalidArgument, "another model");
  CHECK_REFUSED(engine.infer(Evidence{other.net}), InvalidArgument, "another model");
  CHECK_REFUSED(engine.infer().marginal(other.rain), InvalidArgument, "another model");

  const auto later = lawn.net.add_variable<bool>("later");
  lawn.net.set_cpt(later, {0.5, 0.5});
  CHECK(engine.log_evidence(Evidence{lawn.net, {lawn.rain.is(true)}}) == Near{std::log(0.5)});
  CHECK_REFUSED(engine.infer(Evidence(lawn.net, {later.is(true)})), InvalidArgument, "added to this one later");
  CHECK_REFUSED(engine.update(lawn.net), InvalidModel, "same variables");
  engine.update(other.net);  // Another model, but alike.
  for (const double probability : engine.joint({lawn.wet}, lawn.rain.is(false)).values())
    CHECK(std::abs(probability - 0.5) == Near{0.4});
  const Evidence wet{other.net, {other.wet.is(true)}};
  CHECK(engine.infer(wet, workspace).marginal(other.rain)[true] == Near{2.0 / 3});
  CHECK(engine.infer({other.wet.is(true)}).modes()[lawn.rain]);
  CHECK(engine.infer(wet).marginal(lawn.rain).max() == Near{2.0 / 3});
  const Lawn third;
  CHECK_REFUSED(engine.infer(Evidence{third.net}), InvalidArgument, "matched_to");
  CHECK(engine.log_evidence(Evidence{third.net, {third.wet.is(true)}}.matched_to(engine)) ==
        Near{std::log(0.24)});
  engine.update(third.net);
  CHECK(engine.mpe(wet)[third.rain]);
  CHECK_REFUSED(engine.joint({lawn.wet, third.wet}), InvalidArgument, "listed twice");
  CHECK(engine.log_partition_gradient()[third.wet].scope() == third.net.cpt(third.wet).scope());

  // Engines that reload together hold no earlier model.
  auto second = engine;
  std::weak_ptr<const Registry> earlier;
  for (int reload = 0; reload < 2; ++reload) {
    const Lawn fresh;
    if (reload == 0) earlier = fresh.net.shared_variables();
    engine.update(fresh.net);
    second.update(fresh.net);
  }
  CHECK(earlier.expired());
}

TEMPLATE_TEST_CASE("The semiring decides which entries are valid", "[promises]", Tree, Elimination) {
  MarkovRandomField field;
  const auto a = field.add_variable("a", {"x", "y"});
  field.add_factor({a}, {-1, 2}, Entries::energies);
  CHECK(TestType::make(field).log_partition() == Near{std::log(std::exp(1) + std::exp(-2))});
  field.set_factor(0, {2, -1});
  CHECK_REFUSED(TestType::make(field), InvalidModel,
                "holds -1 at (a=y), which is no valid potential for sum-product");
  field.set_factor(0, {-HUGE_VAL, 0}, Entries::energies);
  CHECK_REFUSED(TestType::make(field), InvalidModel, "no valid energy");
}

TEST_CASE("The cliques form a junction tree", "[promises]") {
  for (Index seed = 0; seed < 30; ++seed) {
    RandomStream random{seed};
    const auto field = random_model<MarkovRandomField<>>({.variables = 20}, random);
    const std::vector<Clique> cliques = JunctionTree{field}.cliques();
    const auto holds = [](const std::vector<Variable<>>& clique, const auto& variables) {
      return std::all_of(variables.begin(), variables.end(), [&](const Variable<>& v) {
        return v.cardinality() == 1 || Scope{clique}.contains(v);
      });
    };
    for (Index factor = 0; factor < field.factor_count(); ++factor) {
      REQUIRE(std::any_of(cliques.begin(), cliques.end(),
                          [&](const Clique& clique) { return holds(clique.variables, field.scope(factor)); }));
    }
    // Running intersection: the cliques that hold a variable are one more than the separators that do.
    std::vector<int> surplus(20);
    for (const Clique& clique : cliques) {
      for (const Variable<>& variable : clique.variables) ++surplus[variable.index()];
      for (const Variable<>& variable : clique.separator) --surplus[variable.index()];
      if (clique.parent == no_index) continue;
      REQUIRE((holds(clique.variables, clique.separator) &&
               holds(cliques[clique.parent].variables, clique.separator)));
      REQUIRE(clique.separator.size() <
              std::min(clique.variables.size(), cliques[clique.parent].variables.size()));
    }
    for (const Variable<>& variable : field.variables())
      REQUIRE(surplus[variable.index()] == (variable.cardinality() > 1 ? 1 : 0));
  }
}

TEST_CASE("A given order is followed, and must be complete", "[promises]") {
  MarkovRandomField star;
  std::vector<Variable<>> order{star.add_variable("hub", 2)};
  for (int i = 0; i < 5; ++i)
    star.add_factor({order[0], order.emplace_back(star.add_variable(std::to_string(i), 2))}, {1, 2, 3, 4});
  CHECK(VariableElimination{star}.cost().width == 1);
  CHECK(VariableElimination{star, {}, GivenOrder{order}}.cost().width == 5);
  order.pop_back();
  CHECK_REFUSED(JunctionTree(star, {}, GivenOrder{order}), InvalidArgument, "lacks '4'");
}
