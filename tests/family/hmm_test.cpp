#include <sepset/family/baum_welch.hpp>
#include <sepset/family/hidden_markov_filter.hpp>
#include <sepset/infer/junction_tree.hpp>
#include <sepset/io/sepset_hmm.hpp>
#include <sepset/model/conversions.hpp>

#include "support/sequences.hpp"

using namespace sepset;
using testing::filled_matrix;
using testing::largest_gap;
using testing::Near;
using testing::near_log;

namespace {

using SymbolHmm = HiddenMarkovModel<CategoricalEmission>;
using GaussianHmm = HiddenMarkovModel<GaussianEmission>;
using SymbolList = std::vector<State>;

/// With `extremes`, some entries are zero and some are near 1e-200.
RealMatrix<> stochastic_rows(Index rows, Index columns, RandomStream& random, bool extremes) {
  RealMatrix<> made = filled_matrix(rows, columns, [&](auto row, auto column) {
    const Index kind = extremes && row % columns != column ? random.below(3) : 2;
    return (0.1 + random.uniform()) * (kind == 0 ? 0 : kind == 1 ? 1e-200 : 1);
  });
  for (Index row = 0; row < rows; ++row) {
    double sum = 0;
    for (Index column = 0; column < columns; ++column) sum += made(row, column);
    for (Index column = 0; column < columns; ++column) made(row, column) /= sum;
  }
  return made;
}

SymbolHmm random_symbol_hmm(Index states, RandomStream& random, bool extremes) {
  RealVector<> start(states);
  std::copy_n(stochastic_rows(1, states, random, false).data(), states, start.data());
  const RealMatrix<> transitions = stochastic_rows(states, states, random, extremes);
  return {start, transitions, CategoricalEmission{stochastic_rows(states, 3, random, extremes)}};
}

SymbolHmm absorbing_hmm() {
  return {RealVector<>{{0.5, 0.5}}, RealMatrix<>{{1, 0}, {0, 1}},
          CategoricalEmission{RealMatrix<>{{0.9, 0.1, 0}, {0.1, 0.9, 0}}}};
}

/// Every state emits a count.
struct PoissonCounts {
  using Data = std::vector<int>;
  std::vector<double> rates;

  [[nodiscard]] Index state_count() const { return to_index(rates.size()); }
  [[nodiscard]] static std::size_t check(const Data& counts) { return counts.size(); }
  void log_densities(const Data& counts, const EmissionBlock& block) const {
    for (State state = 0; state < rates.size(); ++state) {
      for (std::size_t i = 0; i < block.count; ++i) {
        const int count = counts[block.first + i];
        block[state][i] = count * std::log(rates[state]) - rates[state] - std::lgamma(count + 1);
      }
    }
  }
};

}  // namespace

TEST_CASE("a hidden Markov model agrees with enumeration", "[sequences]") {
  RandomStream random{1};
  for (const Index states : {1U, 2U, 3U, 4U, 5U, 9U, 20U, 33U, 70U}) {
    for (const bool extremes : {false, true}) {
      const SymbolHmm hmm = random_symbol_hmm(states, random, extremes);
      const Index steps = states <= 4 ? 5 : states <= 9 ? 3 : 2;
      SymbolList symbols = hmm.sample(steps, states).observations;
      if (steps > 2) symbols[1] = unobserved;
      if (extremes && states > 2) symbols.back() = (symbols[0] + 1) % 3;
      const RealVector<> start = hmm.start();
      const RealMatrix<> moves = hmm.transitions();
      const RealMatrix<> shows = hmm.emission().probabilities();
      const testing::EnumeratedChain all{steps, states, [&](const SymbolList& path) {
                                           double sum = std::log(start(path[0]));
                                           for (Index t = 0; t < steps; ++t) {
                                             if (t > 0) sum += std::log(moves(path[t - 1], path[t]));
                                             if (symbols[t] != unobserved)
                                               sum += std::log(shows(path[t], symbols[t]));
                                           }
                                           return sum;
                                         }};
      CHECK(hmm.log_likelihood(symbols) == near_log(all.log_total));
      CHECK(largest_gap(hmm.smooth(symbols).marginals(), all.marginals) < 1e-12);
      all.check_best(hmm.n_best(symbols, 40), 40);
      all.check_best({hmm.viterbi(symbols)}, 1);

      HiddenMarkovFilter filter{hmm};
      for (const State symbol : symbols) filter.step({symbol});
      CHECK(filter.log_evidence() == near_log(all.log_total));
      CHECK(filter.belief()(0) == near_log(all.marginals(steps - 1, 0)));
      double next = 0;
      for (State state = 0; state < states; ++state) next += all.marginals(steps - 1, state) * moves(state, 0);
      CHECK(filter.prediction()(0) == near_log(next));
    }
  }
}

TEST_CASE("smoothing and a Baum-Welch step equal the junction tree on the unrolled model", "[sequences]") {
  RandomStream random{2};
  for (const bool extremes : {false, true}) {
    const SymbolHmm hmm = random_symbol_hmm(5, random, extremes);
    const Index steps = 513;
    SymbolList symbols = hmm.sample(steps).observations;
    for (Index t = 240; t < 250; ++t) symbols[t] = t % 3;
    symbols[256] = unobserved;
    const FactorGraph<> graph = to_factor_graph(hmm.unrolled(steps));
    Dataset row{graph, 1};
    for (Index t = 0; t < steps; ++t) row.edit_column(2 * t + 1).set(0, symbols[t]);
    const auto exact = JunctionTree{graph}.log_partition_gradient(row);
    RealMatrix<> marginals = filled_matrix(steps, 5, [](auto, auto) { return 0; });
    std::vector<double> moves(25);
    for (Index t = 0; t < steps; ++t) {
      const std::vector<double> pair = exact.by_log(2 * t).values();
      for (Index i = 0; i < pair.size(); ++i) {
        marginals(t, i % 5) += pair[i];
        if (t > 0) moves[i] += pair[i];
      }
    }
    const auto smoothed = hmm.smooth(symbols);
    CHECK(smoothed.log_evidence() == near_log(exact.value));
    CHECK(largest_gap(smoothed.marginals(), marginals) < 1e-11);
    const RealMatrix<> expected = filled_matrix(5, 5, [&](auto from, auto to) {
      const double* const counts = moves.data() + 5 * from;
      const double total = std::accumulate(counts, counts + 5, 0.0);
      return total > 1e-20 ? counts[to] / total : hmm.transitions()(from, to);
    });
    CHECK(largest_gap(fit(hmm, {symbols}, {.max_iterations = 1}).transitions(), expected) < 1e-10);
  }
}

TEST_CASE("a hidden Markov model keeps its range", "[sequences]") {
  SECTION("5,000 observations for one absorbing state, then 5,001 for the other") {
    SymbolList symbols(5000, 0);
    symbols.resize(10001, 1);
    const auto smoothed = absorbing_hmm().smooth(symbols);
    CHECK(smoothed.log_evidence() == Near{std::log(0.5) + 5000 * std::log(0.09)});
    for (const int step : {0, 4999, 10000}) CHECK(smoothed.marginals()(step, 1) == Near{0.9, 1e-10});
    CHECK(absorbing_hmm().viterbi(symbols).states == SymbolList(10001, 1));
    HiddenMarkovFilter filter{absorbing_hmm()};
    for (const State symbol : symbols) filter.step({symbol});
    CHECK(filter.belief()(1) == Near{0.9, 1e-10});
    filter.reset();
    CHECK(filter.step({1}) == Near{std::log(0.5)});
    CHECK(filter.steps() == 1);
  }
  SECTION("the best paths go on after an outlier") {
    const GaussianHmm hmm{RealVector<>{{0.5, 0.5}}, RealMatrix<>{{0.9, 0.1}, {0.2, 0.8}},
                          GaussianEmission{RealMatrix<>{{0}, {5}}, RealMatrix<>{{1}, {2}}}};
    RealMatrix<> seen{{0}, {100}, {5}, {4}, {0}, {1}, {6}};
    const std::vector<StatePath> near = hmm.n_best(seen, 9);
    seen(1, 0) = 1e12;
    const std::vector<StatePath> far = hmm.n_best(seen, 9);
    for (std::size_t i = 0; i < 9; ++i) CHECK(far[i].states == near[i].states);
    CHECK(hmm.viterbi(seen).states == SymbolList{0, 1, 1, 1, 0, 0, 1});
    CHECK(hmm.viterbi(seen).log_value == Near{-2.5e23, 1e-10});
  }
  SECTION("a far outlier that favours a state which cannot be reached yet") {
    const GaussianHmm hmm{RealVector<>{{1, 0, 0}}, RealMatrix<>{{0.5, 0.5, 0}, {0, 0.5, 0.5}, {0, 0, 1}},
                          GaussianEmission{RealMatrix<>{{0}, {50}, {100}}, RealMatrix<>{{1}, {1}, {1}}}};
    const RealMatrix<> seen{{1000}, {100}, {100}, {0}, {0}, {0}};
    const testing::EnumeratedChain all{6, 3, [&, moves = hmm.transitions()](const SymbolList& path) {
                                         double sum = path[0] == 0 ? 0 : -HUGE_VAL;
                                         for (Index t = 0; t < 6; ++t) {
                                           sum -= (std::pow(seen(t, 0) - 50 * path[t], 2) + log_two_pi) / 2;
                                           if (t > 0) sum += std::log(moves(path[t - 1], path[t]));
                                         }
                                         return sum;
                                       }};
    CHECK(hmm.log_likelihood(seen) == Near{all.log_total});
    CHECK(largest_gap(hmm.smooth(seen).marginals(), all.marginals) < 1e-9);
    CHECK(hmm.smooth(seen).marginals()(1, 2) == 0);
    all.check_best(hmm.n_best(seen, 99), 99);
  }
}

TEST_CASE("a sequence that outgrows the cache, with outliers, equals the textbook's recursions",
          "[sequences]") {
  // A ring of states, in which an outlier all but rules most of them out.
  const RealMatrix<> moves = filled_matrix(5, 5, [](auto i, auto j) {
    return i == j ? 0.7 : (i + 1) % 5 == j ? 0.3 : 0;
  });
  const GaussianHmm hmm{
      RealVector<>{{0.2, 0.2, 0.2, 0.2, 0.2}}, moves,
      GaussianEmission{RealMatrix<>{{0}, {1}, {2}, {3}, {4}}, RealMatrix<>{{1}, {1}, {1}, {1}, {1}}}};
  const Index steps = 9001;
  RealMatrix<> seen = hmm.sample(steps).observations;
  for (const int t : {255, 300, 2000, 8700}) seen(t, 0) = 70;
  const auto log_weight = [&](Index t, State i) { return -(std::pow(seen(t, 0) - i, 2) + log_two_pi) / 2; };
  const auto weight = [&](Index t, State i) { return std::exp(log_weight(t, i) - log_weight(t, 2)); };
  const auto normalise = [](RealMatrix<>& rows, Index t) {
    const double sum = rows(t, 0) + rows(t, 1) + rows(t, 2) + rows(t, 3) + rows(t, 4);
    for (State i = 0; i < 5; ++i) rows(t, i) /= sum;
  };
  RealMatrix<> before = filled_matrix(steps, 5, [](auto t, auto) { return t == 0 ? 1 : 0; });
  RealMatrix<> after = filled_matrix(steps, 5, [&](auto t, auto) { return t + 1 == steps ? 1 : 0; });
  for (Index t = 1, u = steps - 2; t < steps; normalise(before, t++), normalise(after, u--)) {
    for (State i = 0; i < 25; ++i) {
      before(t, i % 5) += before(t - 1, i / 5) * weight(t - 1, i / 5) * moves(i / 5, i % 5);
      after(u, i / 5) += after(u + 1, i % 5) * weight(u + 1, i % 5) * moves(i / 5, i % 5);
    }
  }
  const StatePath best = hmm.viterbi(seen);
  double log_value = std::log(0.2);
  for (Index t = 0; t < steps; normalise(before, t++)) {
    for (State i = 0; i < 5; ++i) before(t, i) *= weight(t, i) * after(t, i);
    log_value +=
        log_weight(t, best.states[t]) + (t > 0 ? std::log(moves(best.states[t - 1], best.states[t])) : 0);
  }
  CHECK(largest_gap(hmm.smooth(seen).marginals(), before) < 1e-11);
  CHECK(best.log_value == Near{log_value, 1e-12});
}

TEST_CASE("Baum-Welch parts states that start alike", "[sequences]") {
  SymbolList symbols(200);
  for (State t = 0; t < 200; ++t) symbols[t] = t / 20 % 2;
  const CategoricalEmission alike = CategoricalEmission::uniform(2, 2);
  CHECK(fit(SymbolHmm{alike}, {symbols}).log_likelihood(symbols) > -40);
  // Here the transitions part them, so the start is followed.
  IterationReport report;
  const SymbolHmm onward{RealVector<>{{1, 0}}, RealMatrix<>{{0.9, 0.1}, {0, 1}}, alike};
  static_cast<void>(fit(onward, {symbols}, {.max_iterations = 2, .report = &report}));
  CHECK(report.iterations == 2);
}

TEST_CASE("ten million steps do not drift", "[sequences]") {
  // With equal rows the steps are independent, so each has a closed form.
  const SymbolHmm hmm{RealVector<>{{0.3, 0.7}}, RealMatrix<>{{0.3, 0.7}, {0.3, 0.7}},
                      CategoricalEmission{RealMatrix<>{{0.9, 0.1}, {0.2, 0.8}}}};
  SymbolList symbols(10'000'000);
  for (std::size_t t = 1; t < symbols.size(); t += 2) symbols[t] = 1;
  const auto smoothed = hmm.smooth(symbols);
  CHECK(smoothed.log_evidence() == Near{5e6 * std::log(0.41 * 0.59), 1e-13});
  for (const int step : {0, 5'000'000, 9'999'998})
    CHECK(smoothed.marginals()(step, 0) == Near{0.27 / 0.41, 1e-13});
}

TEST_CASE("impossible, empty and invalid sequences", "[sequences]") {
  const SymbolHmm hmm = absorbing_hmm();
  SymbolList never(700, 0);
  never[300] = 2;
  CHECK(hmm.log_likelihood(never) == -HUGE_VAL);
  CHECK(hmm.smooth(never).log_evidence() == -HUGE_VAL);
  CHECK_REFUSED(hmm.smooth(never).marginals(), ImpossibleEvidence, "probability zero");
  CHECK_REFUSED(hmm.viterbi(never), ImpossibleEvidence, "from step 300");
  CHECK_REFUSED(fit(hmm, {SymbolList{0}, never}), ImpossibleEvidence, "sequence 1");
  HiddenMarkovFilter filter{hmm};
  CHECK_REFUSED(filter.belief(), InvalidArgument, "before its first");
  CHECK(filter.step(never) == -HUGE_VAL);
  CHECK(filter.step({0}) == -HUGE_VAL);
  CHECK_REFUSED(filter.belief(), ImpossibleEvidence, "probability zero");

  CHECK(hmm.log_likelihood({}) == 0);
  CHECK(hmm.smooth({}).marginals().rows() == 0);
  CHECK(hmm.n_best({}, 3).size() == 1);
  CHECK(to_sepset(fit(hmm, {SymbolList{0, 1, 1}, SymbolList{}})) == to_sepset(fit(hmm, {SymbolList{0, 1, 1}})));
  CHECK_REFUSED(fit(hmm, {SymbolList{}}), InvalidArgument, "no observations");
  CHECK_REFUSED(fit(hmm, {SymbolList{}, SymbolList{0, 3}}), InvalidArgument,
                "sequence 1: observation 1 is the symbol 3");
  CHECK_REFUSED((SymbolHmm{hmm.start(), RealMatrix<>{{1, 0}, {0.5, 0.48}}, hmm.emission()}), InvalidModel,
                "row 1 of the transitions sums to 0.98");
  CHECK_REFUSED((SymbolHmm{hmm.start(), RealMatrix<>{{1, 0}}, hmm.emission()}), InvalidModel,
                "1 by 2 transitions");
  CHECK_REFUSED((CategoricalEmission{RealMatrix<>{{NAN, 1}}}), InvalidModel, "no probability");
}

TEST_CASE("a user's emission", "[sequences]") {
  const HiddenMarkovModel hmm{PoissonCounts{{1, 4}}};
  CHECK(hmm.log_likelihood({0, 0}) == Near{2 * std::log((std::exp(-1) + std::exp(-4)) / 2)});
  CHECK_REFUSED((HiddenMarkovModel{PoissonCounts{{1, -4}}}.log_likelihood({0})), InvalidArgument, "in state 1");
}

TEST_CASE("Baum-Welch gives hmmlearn 0.3.3's parameters", "[sequences]") {
  const GaussianHmm start{RealVector<>{{0.6, 0.4}}, RealMatrix<>{{0.7, 0.3}, {0.2, 0.8}},
                          testing::two_gaussians(CovarianceKind::full)};
  const GaussianHmm hmm =
      fit(start, {testing::wavy_points(600), testing::wavy_points(45)}, {.max_iterations = 5});
  CHECK(hmm.log_likelihood(testing::wavy_points(600)) == Near{-1516.239597535586, 1e-11});
  CHECK(hmm.transitions()(0, 1) == Near{0.1533561431355, 1e-10});
  CHECK(hmm.emission().covariance(1)(0, 1) == Near{0.256931049268, 1e-10});
  CHECK(to_sepset(parse_sepset<GaussianHmm>(to_sepset(hmm))) == to_sepset(hmm));
}

TEST_CASE("Baum-Welch recovers a planted model, on any number of threads", "[sequences]") {
  const SymbolHmm truth{RealVector<>{{0.5, 0.5}}, RealMatrix<>{{0.95, 0.05}, {0.1, 0.9}},
                        CategoricalEmission{RealMatrix<>{{0.8, 0.15, 0.05}, {0.1, 0.2, 0.7}}}};
  std::vector<SymbolList> sequences;
  for (std::size_t seed = 0; seed < 30; ++seed) sequences.push_back(truth.sample(20 * seed, seed).observations);
  IterationReport report;
  const auto learned = [&](unsigned threads) {
    return learn_hmm(CategoricalEmission::uniform(2, 3), sequences,
                     {.restarts = 1, .threads = threads, .report = &report});
  };
  const SymbolHmm hmm = learned(1);
  CHECK(report.converged);
  CHECK(std::abs(std::max(hmm.transitions()(0, 0), hmm.transitions()(1, 1)) - 0.95) < 0.02);
  CHECK(to_sepset(hmm) == to_sepset(learned(3)));
  CHECK(largest_gap(parse_sepset<SymbolHmm>(to_sepset(hmm)).transitions(), hmm.transitions()) == 0);
  CHECK_REFUSED(parse_sepset<GaussianHmm>(to_sepset(hmm)), FileError, "gaussian");
  CHECK_REFUSED(parse_sepset<SymbolHmm>(to_sepset(hmm).substr(0, 90)), FileError, "sepset:");
}

TEST_CASE("mixture emissions learn with missing cells, and never lose likelihood", "[sequences]") {
  using Mixed = MixtureEmission<GaussianEmission>;
  const GaussianEmission four{RealMatrix<>{{0, 0}, {4, 1}, {0, 5}, {5, 6}},
                              filled_matrix(4, 2, [](auto, auto) { return 1; })};
  const HiddenMarkovModel truth{RealVector<>{{0.5, 0.5}}, RealMatrix<>{{0.9, 0.1}, {0.2, 0.8}},
                                Mixed{RealMatrix<>{{0.3, 0.7}, {0.6, 0.4}}, four}};
  RealMatrix<> seen = truth.sample(3000).observations;
  for (int t = 0; t < 3000; ++t) {
    if (t % 5 == 0) seen(t, 0) = NAN;
    if (t % 7 == 0) seen(t, 1) = NAN;
  }
  double last = -HUGE_VAL;
  const auto rises = [&](const Progress& progress) {
    CHECK(progress.value >= std::exchange(last, progress.value));
    return progress.iteration < 12;
  };
  const auto hmm = fit(HiddenMarkovModel{Mixed{2, four}}, {seen}, {.progress = rises});
  CHECK(largest_gap(hmm.emission().weights(), truth.emission().weights()) < 0.04);
  CHECK(largest_gap(hmm.transitions(), truth.transitions()) < 0.04);
  CHECK(to_sepset(parse_sepset<HiddenMarkovModel<Mixed>>(to_sepset(hmm))) == to_sepset(hmm));
}
