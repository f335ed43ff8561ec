#include <numeric>
#include <sepset/graph_cuts.hpp>
#include <sepset/infer.hpp>
#include <sepset/io/model_files.hpp>

#include "support/enumeration.hpp"
#include "support/structured_models.hpp"
#include "support/testing.hpp"

using namespace sepset;
using namespace testing;

// One model type serves all engines here, which keeps the instantiations few.
namespace {

using Field = StructuredField;

/// Any model, as factors of the one type.
template <typename Model>
Field as_field(const Model& model) {
  Field field;
  for (const Variable<>& variable : model.variables())
    field.add_variable(variable.name(), variable.cardinality());
  model.for_each_factor([&](std::span<const Index> scope, const Table<>& table, Index /*id*/) {
    field.add_factor({field.variables(), scope}, table);
  });
  return field;
}

struct Case {
  Field field;
  Evidence evidence;
  Enumeration truth{field, evidence};

  [[nodiscard]] double log_partition() const { return std::log(truth.sum()); }
  [[nodiscard]] double marginal(const Variable<>& variable, State state) const {
    return truth.project({variable.index()})[state] / truth.sum();
  }
};

/// Odd, directed, binary and structured models, with and without zeros.
const std::vector<Case>& cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> list;
    RandomStream random{9};
    for (Index trial = 0; trial < 72; ++trial) {
      const Shape shape{trial < 3 ? trial : 8, trial % 4 == 0 ? 2U : 4U, 3, trial % 5 < 2 ? 0 : 0.15};
      Field field = trial % 12 == 11 ? structured_field(random)
                    : trial % 3 == 2 ? as_field(random_model<BayesianNetwork<>>(shape, random))
                                     : as_field(random_model<FactorGraph<>>(shape, random));
      Evidence evidence = random_evidence(field, random);
      list.push_back({std::move(field), std::move(evidence)});
    }
    return list;
  }();
  return all;
}

/// The promises about zeros, sums and exactness. Returns whether the evidence is possible.
template <typename Result>
bool check_promises(const Result& result, const Case& given) {
  REQUIRE(result.is_impossible() == (given.truth.sum() == 0));
  for (const Variable<>& variable : given.field.variables()) {
    if (result.is_impossible()) {
      CHECK_REFUSED(result.marginal(variable), ImpossibleEvidence, "probability zero");
      return false;
    }
    double sum = 0;
    for (const double probability : result.marginal(variable)) sum += probability;
    REQUIRE(sum == Near{1});
    const State observed = given.evidence.states()[variable.index()];
    if (observed != unobserved) REQUIRE(result.marginal(variable)[observed] == 1);
    if (result.is_exact()) REQUIRE(result.marginal(variable)[0] == Near{given.marginal(variable, 0), 1e-9});
  }
  return !result.is_impossible();
}

template <typename Result>
void check_errors(const Result& result, const Case& given) {
  if (!check_promises(result, given) || !result.converged()) return;
  for (const Variable<>& variable : given.field.variables()) {
    const double exact = given.marginal(variable, 0);
    CAPTURE(variable.name(), exact, result.marginal(variable)[0], result.effective_sample_size());
    CHECK(std::abs(result.marginal(variable)[0] - exact) <= 4 * result.standard_error(variable)[0] + 1e-12);
    if (exact == 0) CHECK(result.marginal(variable)[0] == 0);
  }
  if constexpr (requires { result.log_partition_estimate(); })
    CHECK(std::abs(result.log_partition_estimate() - given.log_partition()) <=
          4 * result.log_partition_standard_error());
}

/// Runs a sampler on all cases, most of which must converge.
template <typename Make>
void check_sampler(const char* name, const Make& make) {
  std::size_t converged = 0;
  for (const Case& given : cases()) {
    CAPTURE(name, &given - cases().data());
    try {
      const auto result = make(given.field).infer(given.evidence);
      check_errors(result, given);
      converged += result.converged() ? 1U : 0U;
    } catch (const SearchFailed&) {
      CHECK(given.truth.sum() > 0);  // Evidence that is too rare counts as not converged.
    }
  }
  CHECK(converged >= cases().size() * 9 / 10);
}

Field ising_grid(Index side, double coupling) {
  Field field;
  Grid{field, {side, side}}.join(field, Ising{coupling});
  return field;
}

Field potts_grid(Index side, Index states, RandomStream& random) {
  Field field;
  Grid{field, {side, side, states}}.for_each_pair([&](const Variable<>& a, const Variable<>& b) {
    field.add_factor({a, b}, Potts{1 + 3 * random.uniform(), 1.0});
  });
  for (const Variable<>& variable : field.variables())
    field.add_factor({variable}, random_weights(states, random));
  return field;
}

}  // namespace

TEST_CASE("bounds bracket the log partition function", "[approximate]") {
  std::size_t split = 0;
  for (const Case& given : cases()) {
    CAPTURE(&given - cases().data());
    const double exact = given.log_partition();
    check_promises(BeliefPropagation{given.field}.infer(given.evidence), given);
    for (const bool blocks_zeros : {false, true}) {
      std::vector<Scope> blocks(blocks_zeros ? 2 : 0);
      for (const Variable<>& variable : given.field.variables()) {
        if (blocks_zeros && variable.index() % 4 < 3) blocks[variable.index() / 4 % 2].push_back(variable);
      }
      double previous = -HUGE_VAL;
      const auto never_falls = [&](const Progress& progress) {
        CHECK(progress.value >= std::exchange(previous, progress.value) - 1e-10);
        return true;
      };
      const auto lower =
          MeanField{given.field, {.blocks = blocks, .blocks_zeros = blocks_zeros, .progress = never_falls}}
              .infer(given.evidence);
      if (check_promises(lower, given)) CHECK(lower.log_partition_lower_bound() > exact - 8);
      CHECK(lower.log_partition_lower_bound() <= exact + 1e-10);
      if (lower.is_exact()) CHECK(lower.log_partition_lower_bound() == near_log(exact, 1e-10));
    }
    for (const std::size_t iterations : {1U, 300U}) {
      const auto upper = TreeReweightedBp{given.field, {.max_iterations = iterations}}.infer(given.evidence);
      if (check_promises(upper, given) && iterations > 1) CHECK(upper.log_partition_upper_bound() < exact + 6);
      CHECK(upper.log_partition_upper_bound() >= exact - 1e-10);
    }
    const auto whole = WeightedMiniBuckets{given.field}.infer(given.evidence);
    check_promises(whole, given);
    CHECK(whole.is_exact());
    CHECK(whole.log_partition_upper_bound() == near_log(exact, 1e-10));
  }
  RandomStream random{3};
  const Field grid = potts_grid(7, 3, random);
  const double exact = JunctionTree{grid}.log_partition();
  double looser = TreeReweightedBp{grid}.infer().log_partition_upper_bound();
  for (const std::size_t bytes : {60'000U, 400'000U}) {
    const auto result = WeightedMiniBuckets{grid, {.memory_limit = bytes}}.infer();
    split += result.is_exact() ? 0U : 1U;
    CHECK(result.log_partition_upper_bound() > exact);
    CHECK(result.log_partition_upper_bound() < std::exchange(looser, result.log_partition_upper_bound()));
  }
  CHECK(split == 2);
  CHECK_REFUSED((WeightedMiniBuckets{grid, {.memory_limit = 100}}.infer()), OverBudget,
                "smallest mini-buckets");
}

TEST_CASE("a converged answer on a chain of strong couplings is the exact one", "[approximate]") {
  RandomStream random{8};
  for (int trial = 0; trial < 300; ++trial) {
    Field chain;
    chain.add_variables(8, 2, [](std::size_t i) { return std::to_string(i); });
    const std::vector<Index> order = shuffled(8, random);
    for (Index i = 0; i < 8; ++i) {
      chain.add_factor({chain.variables()[order[i]]}, {0, 60 * random.uniform() - 30}, Entries::energies);
      if (i > 0)
        chain.add_factor({chain.variables()[order[i - 1]], chain.variables()[order[i]]},
                         Ising{60 * random.uniform()});
    }
    const auto exact = JunctionTree{chain}.infer();
    const auto reweighted = TreeReweightedBp{chain}.infer();
    // A factor of ones closes a loop that changes nothing.
    chain.add_factor({chain.variables()[order[0]], chain.variables()[order[7]]}, Ising{0.0});
    const auto loopy = BeliefPropagation{chain, {.damping = 0.5}}.infer();
    CHECK(reweighted.log_partition_upper_bound() == near_log(exact.log_partition(), 1e-10));
    CHECK((reweighted.converged() && loopy.converged()));
    for (const Variable<>& variable : chain.variables()) {
      CHECK(reweighted.marginal(variable)[0] == Near{exact.marginal(variable)[0], 1e-2, 1});
      CHECK(loopy.marginal(variable)[0] == Near{exact.marginal(variable)[0], 1e-2, 1});
    }
  }
}

TEST_CASE("samples that miss a rare cause do not count as converged", "[approximate]") {
  Field field;
  const Variable<> cause = field.add_variable("cause", 2);
  field.add_factor({cause}, {1, 1e-7});
  std::vector<Observation> seen;
  for (int i = 0; i < 20; ++i) {
    seen.push_back(field.add_variable("f" + std::to_string(i), 2).is(1));
    field.add_factor({cause, seen.back().variable}, {0.9, 0.1, 0.1, 0.9});
  }
  for (const bool annealed : {false, true}) {
    const auto result = annealed ? AnnealedImportanceSampler{field, {.sweeps = 1}}.infer(seen)
                                 : ImportanceSampler{field}.infer(seen);
    CHECK(result.converged() == (result.marginal(cause)[1] > 0.99 && !annealed));
  }
}

TEST_CASE("blocks and restarts raise the bound of mean field", "[approximate]") {
  RandomStream random{4};
  const Field grid = potts_grid(6, 3, random);
  std::vector<Scope> rows(6);
  for (const Variable<>& variable : grid.variables()) rows[variable.index() / 6].push_back(variable);
  const double naive = MeanField{grid}.infer().log_partition_lower_bound();
  CHECK(MeanField{grid, {.restarts = 5}}.infer().log_partition_lower_bound() >= naive);
  CHECK(MeanField{grid, {.restarts = 5, .blocks = rows}}.infer().log_partition_lower_bound() > naive + 0.3);
  CHECK_REFUSED((MeanField{grid, {.blocks = {rows[0], rows[0]}}}), InvalidArgument, "'x_0_0' is in two blocks");

  // A ring's magnetisation solves m = tanh(2 J m).
  Field ring;
  const Grid cells{ring, {1, 10}};
  cells.join(ring, Ising{0.8});
  ring.add_factor({cells(0, 9), cells(0, 0)}, Ising{0.8});
  const double magnetisation = 2 * MeanField{ring, {.restarts = 8}}.infer().marginal(cells(0, 3))[1] - 1;
  CHECK(std::abs(magnetisation) > 0.5);
  CHECK(magnetisation == Near{std::tanh(1.6 * magnetisation), 1e-7});
}

TEST_CASE("Markov chains agree with enumeration within their errors", "[approximate]") {
  const GibbsOptions options{.samples = 2000, .burn_in = 100, .seed = 1, .threads = 1};
  check_sampler("systematic", [&](const Field& field) { return GibbsSampler{field, options}; });
  check_sampler("random", [&](const Field& field) { return GibbsSampler{field, options, RandomScan{}}; });
  check_sampler("coloured", [&](const Field& field) { return GibbsSampler{field, options, ColouredScan{}}; });
  // Two variables move up one state with probability 0.8, or else down.
  const auto shift_two = [](Move& move, RandomStream& random) {
    const bool is_up = random.uniform() < 0.8;
    const Index first = random.below(move.variable_count());
    for (const Index variable : {first, random.below(move.variable_count())})
      move.set(variable,
               (move[variable] + (is_up ? 1 : move.cardinality(variable) - 1)) % move.cardinality(variable));
    return std::log(is_up ? 0.25 : 4);
  };
  check_sampler("Metropolis", [&](const Field& field) {
    return GibbsSampler{field, options, MetropolisHastings{shift_two}};
  });
}

TEST_CASE("importance samplers agree with enumeration within their errors", "[approximate]") {
  const ImportanceOptions options{.samples = 20'000, .seed = 2, .threads = 1};
  check_sampler("likelihood weighting", [&](const Field& field) {
    return ImportanceSampler{field, options, LikelihoodWeighting{}};
  });
  check_sampler("self-importance", [&](const Field& field) {
    return ImportanceSampler{field, options, SelfImportance{.stages = 3}};
  });
  check_sampler("AIS-BN", [&](const Field& field) {
    return ImportanceSampler{field, options, AisBn{.stages = 3}};
  });
  check_sampler("EPIS-BN", [&](const Field& field) { return ImportanceSampler{field, options}; });
  check_sampler("annealed", [&](const Field& field) {
    return AnnealedImportanceSampler{field, {.samples = 500, .sweeps = 40, .threads = 1}};
  });
}

TEST_CASE("an importance sampler that misses an isolated mode has not converged", "[approximate]") {
  for (const std::uint64_t seed : {43U, 74U, 133U, 184U, 225U}) {
    RandomStream random{seed};
    const Field field = structured_field(random);
    const Case given{field, Evidence{field}};
    const ImportanceOptions options{.samples = 20'000, .seed = 2, .threads = 1};
    check_errors(ImportanceSampler{field, options}.infer(), given);
    check_errors(ImportanceSampler{field, options, AisBn{.stages = 3}}.infer(), given);
  }
}

TEST_CASE("samplers on Asia, whose either node is deterministic", "[approximate]") {
  const auto asia = read_bayesian_network(SEPSET_EXAMPLES "/asia.bif");
  const Evidence evidence{asia, {asia.variable("xray").is("true"), asia.variable("asia").is("true")}};
  const auto truth = JunctionTree{asia}.infer(evidence);
  const auto check = [&](const auto& result) {
    CHECK(result.converged());
    for (const char* name : {"either", "tuberculosis", "cancer"})
      CHECK(std::abs(result.marginal(name)[0] - truth.marginal(name)[0]) < 4 * result.standard_error(name)[0]);
    return result.effective_sample_size();
  };
  check(GibbsSampler{asia}.infer(evidence));
  CHECK(!GibbsSampler{asia, {.blocks_zeros = false}}.infer(evidence).converged());
  const double logic = check(ImportanceSampler{asia, {.samples = 200'000}, LogicSampling{}}.infer(evidence));
  const double weighted = check(ImportanceSampler{asia, {}, LikelihoodWeighting{}}.infer(evidence));
  CHECK(logic == Near{200'000 * std::exp(truth.log_evidence()), 0.2});
  CHECK(check(ImportanceSampler{asia, {}, AisBn{}}.infer(evidence)) > 2 * weighted);
  CHECK(check(ImportanceSampler{asia}.infer(evidence)) > 2 * weighted);
  CHECK(std::abs(MeanField{asia}.infer(evidence).marginal("either")[0] - truth.marginal("either")[0]) < 0.15);
}

TEST_CASE("chains that are stuck in different modes say so", "[approximate]") {
  Field ring;
  const Grid cells{ring, {1, 20, 3}};
  cells.join(ring, Potts{1.0, 1e-6});
  ring.add_factor({cells(0, 19), cells(0, 0)}, Potts{1.0, 1e-6});
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    for (const Field& field : {ising_grid(10, 1.0), ising_grid(10, -1.0), ring}) {
      CHECK(!GibbsSampler{field, {.samples = 500, .chains = 1, .seed = seed}}.infer().converged());
      const auto result = GibbsSampler{field, {.samples = 500, .burn_in = 200, .seed = seed}}.infer();
      CHECK(!result.converged());
      CHECK(result.r_hat() > 1.5);
      CHECK(result.standard_error("x_0_5")[0] > 0.1);
    }
  }
  const Scope whole = std::vector<Variable<>>(ring.variables().begin(), ring.variables().end());
  CHECK(GibbsSampler{ring, {.samples = 500, .burn_in = 0, .blocks = {whole}}}.infer().converged());
}

TEST_CASE("threads change no sample", "[approximate]") {
  const Field field = ising_grid(48, 0.2);
  const auto answers = [&](unsigned threads) {
    return printed(GibbsSampler{field, {.samples = 8, .burn_in = 0, .threads = threads}}.infer()) +
           printed(
               GibbsSampler{field, {.samples = 8, .burn_in = 0, .threads = threads}, ColouredScan{}}.infer()) +
           printed(ImportanceSampler{field, {.samples = 100, .threads = threads}}.infer()) +
           printed(AnnealedImportanceSampler{field, {.samples = 5, .sweeps = 3, .threads = threads}}.infer());
  };
  CHECK((answers(1) == answers(3)));
}

TEST_CASE("searches return a possible assignment with its true value", "[approximate]") {
  std::size_t best_by_annealing = 0;
  std::size_t proved = 0;
  for (const Case& given : cases()) {
    CAPTURE(&given - cases().data());
    const double best = std::log(given.truth.max());
    const auto check = [&](const auto& solution) {
      REQUIRE(solution.is_impossible() == (given.truth.max() == 0));
      if (solution.is_exact()) CHECK(solution.log_value() == near_log(best, 1e-10));
      if (!solution.is_impossible())
        CHECK(solution.log_value() ==
              near_log(std::log(given.truth.weight(solution.assignment().states())), 1e-10));
      return solution;
    };
    const double modes = check(Icm{given.field}.mpe(given.evidence)).log_value();
    const double annealed = check(SimulatedAnnealing{given.field}.mpe(given.evidence)).log_value();
    CHECK(annealed >= modes - 1e-10);
    best_by_annealing += annealed == near_log(best, 1e-10) ? 1U : 0U;
    check(AlphaExpansion{given.field}.mpe(given.evidence));
    check(BeliefPropagation{given.field}.mpe(given.evidence));
    const auto bounded = check(Trws{given.field}.mpe(given.evidence));
    CHECK(bounded.log_value_upper_bound() >= best - 1e-10);
    proved += bounded.is_exact() ? 1U : 0U;
  }
  CHECK(best_by_annealing >= cases().size() - 3);
  CHECK(proved >= cases().size() * 3 / 4);
}

TEST_CASE("a graph cut is exact, and refuses what it cannot express", "[approximate]") {
  RandomStream random{6};
  for (int trial = 0; trial < 40; ++trial) {
    Field field;
    Grid{field, {7, 7}}.for_each_pair([&](const Variable<>& a, const Variable<>& b) {
      std::vector<double> energies = random_weights(4, random);
      energies[1 + random.below(2)] +=
          random.below(20) == 0 ? HUGE_VAL
                                : std::max(0.0, energies[0] + energies[3] - energies[1] - energies[2]) +
                                      0.05 * trial * random.uniform();
      field.add_factor({b, a}, energies, Entries::energies);
    });
    const Evidence evidence = random_evidence(field, random);
    const auto cut = GraphCut{field}.mpe(evidence);
    CHECK(cut.is_exact());
    CHECK(cut.log_value() == near_log(JunctionTree{field}.mpe(evidence).log_value()));
  }
  CHECK_REFUSED(GraphCut{ising_grid(2, -1)}.mpe(), InvalidModel, "(x_0_0, x_0_1), which is not submodular");
  const Field potts = potts_grid(6, 4, random);
  CHECK_REFUSED(GraphCut{potts}.mpe(), InvalidModel, "'x_0_0' has 4 possible states");
  const double best = JunctionTree{potts}.mpe().log_value();
  CHECK(AlphaExpansion{potts}.mpe().log_value() == near_log(best, 0.02));
  CHECK(Icm{potts}.mpe().log_value() < best - 1);
}

TEST_CASE("engines stop when asked, take new numbers, and answer batches", "[approximate]") {
  Field field = ising_grid(8, 0.3);
  field.add_factor({field.variables()[0]}, {1, 3});
  int calls = 0;
  const auto stop = [&](const Progress& /*progress*/) { return ++calls < 0; };
  const auto stops = [&](const auto& result) { return std::exchange(calls, 0) == 1 && !result.converged(); };
  CHECK(stops(BeliefPropagation{field, {.restarts = 2, .progress = stop}}.infer()));
  CHECK(stops(MeanField{field, {.restarts = 2, .progress = stop}}.infer()));
  CHECK(stops(TreeReweightedBp{field, {.progress = stop}}.infer()));
  CHECK(stops(WeightedMiniBuckets{field, {.memory_limit = 25'000, .progress = stop}}.infer()));
  CHECK(stops(GibbsSampler{field, {.progress = stop}}.infer()));
  CHECK(stops(AnnealedImportanceSampler{field, {.progress = stop}}.infer()));
  CHECK(stops(SimulatedAnnealing{field, {.progress = stop}}.mpe()));
  CHECK(ImportanceSampler{field, {.progress = stop}}.infer().iterations() < 10'000);
  CHECK_REFUSED((BeliefPropagation{field, {.damping = 1}}), InvalidArgument,
                "damping must be from 0 to below 1, not 1");

  BeliefPropagation engine{field};
  auto workspace = engine.make_workspace();
  const double before = engine.infer({}, workspace).marginal("x_0_0")[1];
  field.set_factor(field.factor_count() - 1, {3, 1});
  CHECK(engine.infer().marginal("x_0_0")[1] == before);
  engine.update(field);
  CHECK(engine.infer({}, workspace).marginal("x_0_0")[0] == Near{before});
  Dataset rows{field, 2};
  rows.set(1, field.variable("x_0_1"), 1);
  const auto batch = engine.infer(rows);
  CHECK(batch.marginal("x_0_0")(1, 1) == engine.infer(rows[1]).marginal("x_0_0")[1]);
  CHECK(batch.outcome(0).converged);
  CHECK_REFUSED(engine.infer({ising_grid(8, 0.3).variable("x_0_0").is(0)}), InvalidArgument, "another model");
}

TEST_CASE("a contradiction that needs search is found", "[approximate]") {
  Field field;
  const Grid cells{field, {1, 5}};
  cells.join(field, Potts{0.0, 1.0});
  field.add_factor({cells(0, 4), cells(0, 0)}, Potts{0.0, 1.0});
  CHECK(BeliefPropagation{field}.infer().log_partition_estimate() == -HUGE_VAL);
  CHECK(TreeReweightedBp{field}.infer().is_impossible());
  CHECK(MeanField{field}.infer().is_impossible());
  CHECK(GibbsSampler{field}.infer().is_impossible());
  CHECK(ImportanceSampler{field}.infer().is_impossible());
  CHECK(Trws{field}.mpe().is_impossible());
}

TEST_CASE("potentials of 1e-200 and 1e200 keep their range in every engine", "[approximate]") {
  Field field;
  const Variable<> a = field.add_variable("a", 2);
  const Variable<> b = field.add_variable("b", 3);
  field.add_factor({a, b}, {{1e-200, 1e-200, 1e-200}, {1e200, 1e200, 1e200}});
  field.add_factor({a, b}, {{1e200, 1e200, 1e200}, {3e-200, 3e-200, 3e-200}});
  const auto check = [&](const auto& engine, double tolerance) {
    CHECK(engine.infer().marginal(a)[1] == Near{0.75, tolerance});
  };
  check(BeliefPropagation{field}, 1e-9);
  check(MeanField{field}, 1e-9);
  check(TreeReweightedBp{field}, 1e-6);
  check(WeightedMiniBuckets{field}, 1e-9);
  check(GibbsSampler{field}, 0.02);
  check(ImportanceSampler{field}, 0.02);
  CHECK(Trws{field}.mpe()[a] == 1);
}

TEST_CASE("a factor too wide for a table is sampled, and else refused", "[approximate]") {
  Field field;
  field.add_variables(40, 2, [](std::size_t i) { return std::to_string(i); });
  field.add_factor(
      std::vector<Variable<>>(field.variables().begin(), field.variables().end()),
      [](std::span<const State> states) { return states[0] == 1 ? (states[39] == 1 ? 2.0 : 0.0) : 1.0; });
  const auto sampled = GibbsSampler{field, {.samples = 1000, .burn_in = 10}}.infer();
  CHECK(std::abs(sampled.marginal("39")[1] - 0.75) < 4 * sampled.standard_error("39")[1]);
  CHECK(SimulatedAnnealing{field, {.sweeps = 50}}.mpe().log_value() == Near{std::log(2.0)});
  CHECK_REFUSED(BeliefPropagation{field}.infer(), OverBudget, "need no table");
  CHECK_REFUSED(TreeReweightedBp{field}.infer(), OverBudget, "need no table");
}

TEST_CASE("sweeps along long chains agree with evaluating them afresh", "[approximate]") {
  constexpr Index size = 130;
  RandomStream random{4};
  for (Index trial = 0; trial < 8; ++trial) {
    Field field;
    field.add_variables(size, 2, [](std::size_t i) { return std::to_string(i); });
    for (const Variable<>& variable : field.variables())
      field.add_factor({variable}, random_weights(2, random));
    const Scope all = std::vector(field.variables().begin(), field.variables().end());
    const Scope scope = trial < 4 ? all : Scope{field.variables(), shuffled(size, random)};
    trial % 2 == 0 ? field.add_factor(scope, Parity<>{0.0, 1.0})
                   : field.add_factor(scope, Cardinality<>::exactly(2));
    const Evidence evidence{field, {all[trial].is(1), all[70].is(0)}};
    CHECK(BeliefPropagation{field}.mpe(evidence).log_value() ==
          near_log(JunctionTree{field}.mpe(evidence).log_value()));

    field.add_factor(all, NoisyOr<>{std::vector(size - 1, 0.05), 0.0});
    const auto optimum = Icm{field}.mpe(evidence);
    REQUIRE(field.log_value(optimum.assignment()) > -HUGE_VAL);
    field.set_factor(size, Parity<>{0.6, 1.0});
    Assignment states = Icm{field}.mpe().assignment();
    const double value = field.log_value(states);
    for (const Variable<>& variable : all) {
      states.set(variable, 1 - states[variable]);
      CHECK(field.log_value(states) <= value + 1e-9);
      states.set(variable, 1 - states[variable]);
    }
  }
}

TEST_CASE("samplers and the search for a possible assignment take long chains", "[approximate]") {
  const WideNoisyOr wide{90};
  Field field;
  field.share_variables(wide.net);
  wide.net.for_each_factor([&](std::span<const Index> scope, const auto& function, Index /*id*/) {
    field.add_factor({field.variables(), scope}, function);
  });
  const auto chains =
      GibbsSampler{field, {.samples = 400, .burn_in = 20, .blocks_zeros = false}}.infer({wide.effect.is(1)});
  double sampled = 0;
  double expected = 0;
  for (std::size_t cause = 0; cause < wide.causes.size(); ++cause) {
    sampled += chains.marginal(wide.causes[cause])[1];
    expected += wide.posterior(cause);
  }
  CHECK(sampled == Near{expected, 0.06});

  field.add_factor(wide.causes, Parity<>{0.0, 1.0});
  const Index limit = field.add_factor(wide.causes, Cardinality<>::exactly(1));
  CHECK(Icm{field}.mpe().log_value() > -HUGE_VAL);
  field.set_factor(limit, Cardinality<>::between(0, 0));
  CHECK(Icm{field}.mpe().is_impossible());
}

TEST_CASE("an engine takes the handles of a model that updated it", "[approximate]") {
  const Field first = ising_grid(2, 0.5);
  const Field second = ising_grid(2, -0.5);
  BeliefPropagation engine{first};
  engine.update(second);
  const Assignment modes = engine.infer({second.variable("x_0_0").is(1)}).modes();
  CHECK(modes[first.variable("x_0_1")] == 0);
  CHECK(modes[second.variable("x_1_1")] == 1);
}

TEST_CASE("a cut through hubs is exact", "[approximate]") {
  RandomStream random{8};
  for (Index hubs = 1; hubs <= 4; ++hubs) {
    Field field;
    field.add_variables(120, 2, [](std::size_t i) { return std::to_string(i); });
    for (Index leaf = hubs; leaf < 120; ++leaf) {
      field.add_factor({field.variables()[leaf]}, random_weights(2, random));
      for (Index hub = 0; hub < hubs; ++hub)
        field.add_factor({field.variables()[hub], field.variables()[leaf]}, Ising{0.2 * random.uniform()});
    }
    CHECK(GraphCut{field}.mpe().log_value() == near_log(JunctionTree{field}.mpe().log_value()));
  }
}

TEST_CASE("interleaving updates keeps the order of those that share a factor", "[approximate]") {
  Field field;
  const Grid grid{field, {.rows = 70, .columns = 70}};
  grid.join(field, Ising{0.1});
  field.add_factor({grid(0, 60), grid(1, 1), grid(2, 0)}, Parity<>{});
  const approximate::Field graph =
      approximate::FieldBuilder{field, approximate::Need::values, default_memory_limit}.build();
  std::vector<Index> order(graph.variable_count);
  std::iota(order.begin(), order.end(), 0);
  approximate::interleave(graph, order);
  CHECK(order[2] == 70);
  std::vector<Index> turns(order.size(), no_index);
  for (Index turn = 0; turn < order.size(); ++turn) turns[order[turn]] = turn;
  bool is_kept = true;
  for (const Index variable : order) {
    graph.for_each_neighbour(variable, [&](Index other) {
      is_kept = is_kept && turns[other] != no_index && (other < variable) == (turns[other] < turns[variable]);
    });
  }
  CHECK(is_kept);
}
