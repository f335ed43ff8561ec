#include <sepset/infer/forward_sampling.hpp>
#include <sepset/io/csv_table.hpp>
#include <sepset/learn.hpp>

#include "support/files.hpp"
#include "support/random_models.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

namespace {

/// Each parent has a strong effect of its own, so that samples show every arc.
BayesianNetwork<> faithful_network(Index size, RandomStream& random) {
  BayesianNetwork<> net;
  net.add_variables(size, 2, [](std::size_t i) { return "v" + std::to_string(i); });
  const std::vector<Index> order = shuffled(size, random);
  for (Index i = 0; i < size; ++i) {
    const Scope parents = random_scope(net.variables(), std::span{order}.first(i), 2, random);
    std::vector<double> rows;
    for (unsigned row = 0; row < 1U << parents.size(); ++row) {
      const double on =
          (parents.empty() ? 0.4 : 0.1) + 0.4 * (row & 1U) + 0.3 * (row >> 1U) + 0.1 * random.uniform();
      rows.insert(rows.end(), {1 - on, on});
    }
    net.set_cpt(net.variables()[order[i]] | parents, rows);
  }
  return net;
}

/// Calls `visit(dag)` for each pair of an order and a DAG that agrees with it.
template <typename Visit>
void for_each_ordered_dag(Index size, const Visit& visit) {
  std::vector<Index> order(size);
  std::iota(order.begin(), order.end(), 0);
  do {
    for (unsigned arcs = 0; arcs < 1U << (size * (size - 1) / 2); ++arcs) {
      std::vector<unsigned> parents(size);
      for (Index later = 0, bit = 0; later < size; ++later) {
        for (Index earlier = 0; earlier < later; ++earlier)
          parents[order[later]] |= (arcs >> bit++ & 1U) << order[earlier];
      }
      visit(parents);
    }
  } while (std::next_permutation(order.begin(), order.end()));
}

/// By child and by the bits of its parents, less a constant.
template <typename Score>
std::vector<std::vector<double>> all_family_scores(const Dataset& data, const Score& score) {
  const Index size = data.variables().size();
  std::vector<std::vector<double>> scores(size, std::vector<double>(1U << size));
  for (Index child = 0; child < size; ++child) {
    for (unsigned bits = 0; bits < 1U << size; ++bits) {
      Dag dag{size};
      for (Index parent = 0; parent < size; ++parent)
        static_cast<void>((bits >> parent & 1U) != 0 && dag.add_arc(parent, child));
      scores[child][bits] = score_of(dag, data, score) - score_of(Dag{size}, data, score);
    }
  }
  return scores;
}

template <typename G>
std::vector<std::string> named_arcs(const G& graph, const Dataset& data) {
  std::vector<std::string> arcs;
  const Dag dag = member_of(graph, data);
  for (const Variable<>& child : data.variables()) {
    for (const Index parent : dag.parents(child.index()))
      arcs.push_back(data.variables()[parent].name() + ">" + child.name());
  }
  std::ranges::sort(arcs);
  return arcs;
}

}  // namespace

TEST_CASE("counts equal a plain tally, with gaps, weights and many states", "[learn]") {
  RandomStream random{1};
  FactorGraph<> model;
  for (const Index states : {2U, 3U, 1U, 40U, 300U, 4U, 7U, 2U})
    model.add_variable("v" + std::to_string(model.variables().size()), states);
  Dataset data{model, 1300};
  for (const Variable<>& variable : model.variables()) {
    for (std::size_t row = 0; row < data.size(); ++row) {
      if (variable.index() % 3 != 1 || random.below(5) > 0)
        data.set(row, variable, random.below(variable.cardinality()));
    }
  }
  for (int weighted = 0; weighted < 2; ++weighted) {
    const RowSets<> sets{data};
    Counter<> counter{sets};
    std::vector<Index> scope;
    for (int trial = 0; trial < 150; ++trial) {
      scope.resize(std::min<std::size_t>(scope.size(), random.below(4)));
      for (const Index variable : shuffled(8, random)) {
        if (std::ranges::count(scope, variable) == 0 &&
            (scope.empty() || (scope.size() < 4 && random.below(4) == 0)))
          scope.push_back(variable);
      }
      const std::vector<Index> extents = Scope{model.variables(), scope}.extents();
      std::vector<double> expected(entry_count(extents));
      for (std::size_t row = 0; row < data.size(); ++row) {
        std::vector<State> states;
        states.reserve(scope.size());
        for (const Index variable : scope) states.push_back(data.column(variable)[row]);
        if (std::ranges::count(states, unobserved) == 0)
          expected[entry_position(states, extents)] += data.weight(row);
      }
      REQUIRE(std::ranges::equal(counter.count(scope), expected));
    }
    std::vector<double> weights(data.size());
    for (double& weight : weights) weight = 0.25 * random.below(8);
    data.set_weights(weights);
  }
}

TEST_CASE("special functions equal their closed forms", "[learn]") {
  for (const double x : {1e-9, 0.3, 1.0, 7.5, 12.0, 1e6})
    CHECK(learning::log_gamma(x) == near_log(std::lgamma(x), 1e-13));
  for (const double x : {1e-3, 0.9, 3.0, 4.1, 60.0, 900.0}) {
    CHECK(learning::chi_squared_tail(x, 1) == Near{std::erfc(std::sqrt(x / 2)), 1e-11});
    CHECK(learning::chi_squared_tail(x, 4) == Near{std::exp(-x / 2) * (1 + x / 2), 1e-11});
  }
  CHECK(learning::chi_squared_tail(1e6, 1e6) == Near{0.5, 1e-3});
}

TEST_CASE("exact search and arc posteriors equal enumeration on five variables", "[learn]") {
  RandomStream random{2};
  for (int trial = 0; trial < 3; ++trial) {
    const Dataset data =
        sample(random_model<BayesianNetwork<>>({.variables = 5, .most_states = 3}, random), 150);
    const auto scores = all_family_scores(data, BDeu{4});
    double best = -HUGE_VAL;
    double best_with_arc = -HUGE_VAL;
    double total = 0;
    std::vector<double> weights(25);
    for_each_ordered_dag(5, [&](const std::vector<unsigned>& parents) {
      double score = 0;
      for (Index child = 0; child < 5; ++child) score += scores[child][parents[child]];
      best = std::max(best, score);
      if ((parents[0] & 2U) != 0 && (parents[3] & 4U) == 0) best_with_arc = std::max(best_with_arc, score);
      total += std::exp(score);
      for (Index arc = 0; arc < 25; ++arc) weights[arc] += (parents[arc / 5] >> arc % 5 & 1U) * std::exp(score);
    });
    const auto gain = [&](const Dag& dag) {
      return score_of(dag, data, BDeu{4}) - score_of(Dag{5}, data, BDeu{4});
    };
    CHECK(gain(ExactSearch{BDeu{4}}.learn(data)) == near_log(best, 1e-9));
    CHECK(gain(ExactSearch{BDeu{4}, {.constraints = {{{"v1", "v0"}}, {{"v2", "v3"}}}}}.learn(data)) ==
          near_log(best_with_arc, 1e-9));
    CHECK(gain(OrderSearch{BDeu{4}}.learn(data)) == near_log(best, 0.05));
    const ArcStrengths posterior =
        arc_posteriors(data, BDeu{4}, {.constraints = {.max_parents = 4}, .samples = 20'000});
    for (Index arc = 0; arc < 25; ++arc)
      CHECK(posterior.arc(arc % 5, arc / 5) == Near{weights[arc] / total, 0.03, 1});
  }
}

TEST_CASE("searches recover the true class from an oracle or ample data", "[learn]") {
  RandomStream random{3};
  for (int trial = 0; trial < 8; ++trial) {
    CAPTURE(trial);
    const BayesianNetwork<> net = faithful_network(8, random);
    const Pdag truth = cpdag(net.graph());
    const Dataset data = sample(net, 100'000);
    CHECK(structural_hamming_distance(PcStable{SeparationOracle{net.graph()}}.learn(Dataset{net}), truth) == 0);
    CHECK(structural_hamming_distance(PcStable{GSquared{}, {.significance = 1e-4}}.learn(data), truth) == 0);
    CHECK(structural_hamming_distance(Ges{}.learn(data), truth) == 0);
    CHECK(markov_equivalent(OrderSearch{}.learn(data), net.graph()));
    CHECK(markov_equivalent(ExactSearch{}.learn(data), net.graph()));
    CHECK(structural_hamming_distance(cpdag(Mmhc{}.learn(data)), truth) <= 2);
    CHECK(score_of(TabuSearch{Bic{}}.learn(data), data) >= score_of(HillClimbing{}.learn(data), data));
    CHECK(check_model(net.graph(), data)[0].adjusted_p_value > 0.001);
    CHECK(check_model(Dag{8}, data)[0].adjusted_p_value < 1e-9);
    const Dag tree = ChowLiu{}.learn(data);
    CHECK(score_of(tree, data, LogLikelihood{}) ==
          Near{score_of(ExactSearch{LogLikelihood{}, {.constraints = {.max_parents = 1}}}.learn(data), data,
                        LogLikelihood{}),
               1e-10});
  }
}

TEST_CASE("a grown family offers a switch that alone says nothing", "[learn]") {
  BayesianNetwork net;
  Scope causes;
  for (const char* name : {"a", "b", "c"}) {
    causes.push_back(net.add_variable(name, 2));
    net.set_cpt(net.variable(name), std::vector{0.5, 0.5});
  }
  // d is b or c, as a says.
  net.set_cpt(net.add_variable("d", 2) | causes,
              std::vector<double>{1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1});
  const Dataset data = sample(net, 400);
  const SearchOptions options{.constraints = {.tiers = {{"a", "b", "c"}, {"d"}}}};
  const Bic score;
  learning::SearchSpace<> space{data, options};
  learning::FamilyScorer<Bic> scorer{space, score};
  learning::Candidates<Bic> candidates{scorer};
  candidates.add_grown_families(1);
  CHECK(candidates.sets() == learning::ParentSets{{}, {}, {}, {0, 1, 2}});
}

TEST_CASE("searches keep to constraints, whatever the order of columns and the threads", "[learn]") {
  RandomStream random{4};
  const Dataset data = sample(faithful_network(12, random), 20'000);
  const Dataset permuted = data.select_columns(shuffled(12, random));
  const Constraints constraints{{{"v3", "v7"}}, {{"v0", "v5"}}, {{"v1", "v2", "v4"}, {"v6", "v8", "v9"}}, 2};
  const auto check = [&](const auto& make, bool is_constrained) {
    const Constraints own = is_constrained ? constraints : Constraints{};
    const auto graph = make(SearchOptions{.constraints = own, .threads = 1}).learn(data);
    CHECK(named_arcs(graph, data) ==
          named_arcs(make(SearchOptions{.constraints = own, .threads = 3}).learn(permuted), permuted));
    if (!is_constrained) return;
    const Dag dag = member_of(graph, data);
    CHECK((dag.has_arc(3, 7) && !dag.has_arc(0, 5)));
    for (const Index early : {1U, 2U, 4U})
      CHECK(!(dag.has_arc(6, early) || dag.has_arc(8, early) || dag.has_arc(9, early)));
    for (Index child = 0; child < 12 && std::same_as<decltype(graph), const Dag>; ++child)
      CHECK(dag.parents(child).size() <= 2);
  };
  for (const bool is_constrained : {false, true}) {
    check([](const SearchOptions& options) { return TabuSearch{Bic{}, options}; }, is_constrained);
    check([](const SearchOptions& options) { return OrderSearch{Bic{}, options}; }, is_constrained);
    check(
        [](SearchOptions options) {
          options.constraints.max_parents = no_index;
          return PcStable{GSquared{}, options};
        },
        is_constrained);
    check([](const SearchOptions& options) { return Mmhc{Bic{}, options}; }, is_constrained);
  }
  check([](const SearchOptions& options) { return Ges{Bic{}, options}; }, false);
  CHECK_REFUSED((PcStable{GSquared{}, {constraints}}), InvalidArgument, "limit on parents");
  CHECK_REFUSED((Ges{Bic{}, {constraints}}.learn(data)), InvalidArgument, "cannot keep to one direction");
  CHECK_REFUSED((HillClimbing{Bic{}, {{{{"v0", "v1"}, {"v1", "v0"}}}}}.learn(data)), InvalidArgument,
                "'v1' to 'v0' closes a cycle");
}

TEST_CASE("missing cells go to structural EM, and strong arcs survive the bootstrap", "[learn]") {
  RandomStream random{5};
  const BayesianNetwork<> net = faithful_network(6, random);
  Dataset data = sample(net, 6000);
  const ArcStrengths strengths = bootstrap(OrderSearch{}, data, {.replicates = 20});
  for (Index a = 0; a < 6; ++a) {
    for (Index b = 0; b < a; ++b) CHECK((strengths.edge(a, b) > 0.5) == Pdag{net.graph()}.is_adjacent(a, b));
  }
  for (std::size_t row = 0; row < data.size(); ++row) data.edit_column(random.below(6)).set(row, unobserved);
  CHECK_REFUSED(HillClimbing{}.learn(data), InvalidArgument, "column 'v0' has missing cells");
  CHECK(markov_equivalent(learn_network(data).graph(), net.graph()));
}

TEST_CASE("wrappers keep to constraints, and take whole weights for counts", "[learn]") {
  Dataset pairs = DatasetBuilder{}
                      .add_labels("a", std::vector{0, 0, 1, 1})
                      .add_labels("b", std::vector{0, 1, 0, 1})
                      .build();
  pairs.set_weights(std::vector{200.0, 200.0, 200.0, 200.0});
  CHECK(bootstrap(HillClimbing{}, pairs, {.replicates = 40}).edge("a", "b") < 0.1);
  const auto refit = [](const Dataset& rows) { return fit(HillClimbing{}.learn(rows), rows); };
  CHECK(cross_validate(pairs, refit, {.folds = 4}).log_likelihood == Near{std::log(0.25), 0.01});
  Dataset gapped = pairs.with_counts_expanded();
  gapped.edit_column(0).set(0, unobserved);
  CHECK(learn_network(gapped, {.constraints = {.required = {{"a", "b"}}}}).graph().has_arc(0, 1));

  pairs.set_weights(std::vector(4, 0.25));
  CHECK_REFUSED(HillClimbing{}.learn(pairs), InvalidArgument, "the weights sum to 1");
  pairs.set_weights(std::vector{200.0, 20.0, 20.0, 200.0});
  CHECK(arc_posteriors(pairs).arc("a", "b") == Near{0.5, 0.1});
  const HillClimbing one_way{Bic{}, {.constraints = {.forbidden = {{"b", "a"}}}}};
  CHECK(bootstrap(one_way, pairs, {.replicates = 4}).arc("a", "b") == 1);
}

TEST_CASE("a required family that is too large to count is refused", "[learn]") {
  BayesianNetwork<> wide;
  for (const char* const name : {"a", "b", "c", "d"}) wide.add_variable(name, 50);
  Dataset rows{wide, 1};
  rows.store(0, std::vector<State>(4));
  const OrderSearch search{Bic{}, {.constraints = {.required = {{"a", "d"}, {"b", "d"}, {"c", "d"}}}}};
  CHECK_REFUSED(search.learn(rows), InvalidArgument, "the required parents of 'd'");
}

TEST_CASE("a table's states are inferred, declared or binned", "[learn]") {
  const ScratchFolder folder;
  const std::string path =
      folder.write("t.csv", "id;size;kind;age;n\na;10;b;1.5;2\nb;9;NA;2.5;0.5\nc;10;a;;1\nd;9;b;9;1\n");
  const Dataset data =
      read_csv(path, {.ignored_columns = {"id", "n"}, .weight_column = "n", .bins = {{"age", 2}}});
  CHECK(printed(data.variables()[0]) + printed(data.variables()[1]) + printed(data.variables()[2]) ==
        "size {9, 10}kind {a, b}age {<=1.5, >1.5}");
  CHECK(printed(data[1]) + printed(data[2]) == "{size=9, age=>1.5}{size=10, kind=a}");
  CHECK(data.total_weight() == 4.5);
  CHECK_REFUSED(read_csv(path, {.states = {{"kind", {"b", "c"}}}}), FileError,
                "t.csv:4:3: 'a' is none of the declared states of column 'kind'");
  CHECK_REFUSED(read_csv(path, {.bins = {{"kind", {}}}}), FileError, "t.csv:2:3: column 'kind' needs a number");
  const Dataset counted = read_csv(folder.write("w.csv", "a,n\n1,100\n2,1\n3,1\n4,1\n"),
                                   {.weight_column = "n", .bins = {{"a", 2}}});
  CHECK(printed(counted.variables()[0]) == "a {<=1, >1}");
  CHECK_REFUSED(read_csv(folder.write("twice.csv", "a,b\nx,y\na,b\n")), FileError,
                "twice.csv:3:1: this line repeats the first");
  std::vector<int> numbers(300);
  std::iota(numbers.begin(), numbers.end(), 0);
  CHECK_REFUSED(DatasetBuilder{}.add_labels("id", numbers), InvalidArgument,
                "column 'id' has 300 different values in 300 rows");
  const Eigen::Matrix2i matrix{{1, -1}, {0, 7}};
  CHECK(printed(DatasetBuilder{}.add_labels({"x", "y"}, matrix).build()[1]) == "{x=0, y=7}");
  CHECK(printed(DatasetBuilder{}.add_labels({"x", "y"}, matrix).build()[0]) == "{x=1, y=-1}");
  CHECK(DatasetBuilder{}.add_labels("x", std::vector<std::optional<int>>{{}, -1}).build().column(0)[0] ==
        unobserved);
}

TEST_CASE("scores, tests and tables equal bnlearn's", "[public_learning]") {
  const auto folder = data_folder();
  if (!folder) return;
  const Dataset data = read_csv(*folder / "sets/bnlearn/coronary.csv");
  const Registry& x = data.variables();
  Dag dag{6};
  for (const auto& [from, to] : {std::pair{0U, 1U}, {2U, 1U}, {3U, 1U}, {0U, 2U}, {1U, 4U}, {1U, 5U}})
    REQUIRE(dag.add_arc(from, to));
  // From bnlearn 5.1, by benchmarks/peers/bnlearn_values.R.
  const std::array expected{-6.67707161972464e+03, -6.69307161972464e+03, -6.73721613317450e+03,
                            -6.72587420412417e+03, -6.72416463138025e+03, 5.94753424820123e+01,
                            3.73907723931032e-12,  2.89519301978711e+00,  2.35134753532314e-01,
                            4.73980309423347e-01,  4.74162011173184e-01};
  const TestResult ratio = test_independence(data, x[0], x[4], {x[1], x[3]});
  const TestResult pearson = test_independence(data, x[5], x[2], {x[1]}, ChiSquared{});
  const std::array found{score_of(dag, data, LogLikelihood{}),
                         score_of(dag, data, Aic{}),
                         score_of(dag, data, Bic{}),
                         score_of(dag, data, K2{}),
                         score_of(dag, data, BDeu{10}),
                         ratio.statistic,
                         ratio.p_value,
                         pearson.statistic,
                         pearson.p_value,
                         fit(dag, data).cpt(x[4]).values()[2],
                         fit(dag, data, BDeu{10}).cpt(x[4]).values()[2]};
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i] == Near{expected[i], 1e-10});
}
