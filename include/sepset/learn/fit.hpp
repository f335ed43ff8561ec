#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/learn/class_member.hpp"
#include "sepset/learn/expectations.hpp"
#include "sepset/learn/iteration_report.hpp"
#include "sepset/learn/parameter_counts.hpp"

namespace sepset {

/// How `fit` ended. The iterations are EM's, so none on complete data. The objective is the log-likelihood plus
/// the prior's term, before the last update.
struct FitReport : IterationReport {
  /// These rows of the tables are their prior, or uniform.
  std::vector<UnseenRows> unseen{};
};

/// All but `report` are for EM.
struct FitOptions {
  /// Converged means that an iteration raised the objective by less than this for each row.
  double tolerance = 1e-6;
  std::size_t max_iterations = 500;  ///< Of each run.
  /// Further runs from random tables. The one with the highest objective is kept.
  unsigned restarts = 0;
  std::uint64_t seed = 0;  ///< For the random tables.
  /// Whether the first run starts from the given network's tables. Their zeros then stay.
  bool starts_from_tables = false;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
  /// Its value is the objective, which with an exact E-step never falls within a run.
  ProgressCallback progress{};
  FitReport* report = nullptr;  ///< If given, it is told how the fit ended.
};

namespace learning {

template <PriorPolicy Prior, ExpectationPolicy Expectation>
class EmRun {
  using Counts = ParameterCounts<Prior>;
  using Network = decltype(std::declval<Counts>().network());

 public:
  EmRun(Counts counts, const Dataset& data, const FitOptions& options, const Expectation& expectation)
      : counts_(std::move(counts)),
        data_(data),
        options_(options),
        expectation_(expectation),
        blocks_(data),
        weight_(data.total_weight()) {}

  FitReport report;

  Network run(std::optional<Network> start) {
    std::optional<Network> best;
    std::size_t iterations = 0;
    for (unsigned run = 0; run <= options_.restarts && !was_stopped_; ++run) {
      Network net = run == 0 && start ? std::move(*start) : first_guess(run);
      FitReport own = iterate(net, iterations);
      if (best && own.objective <= report.objective) continue;
      best = std::move(net);
      report = std::move(own);
    }
    report.iterations = iterations;
    return std::move(*best);  // NOLINT(bugprone-unchecked-optional-access): the first run sets it.
  }

 private:
  /// The rows that have a whole family. A table without any, and in later runs every table, gets noise that
  /// tells a hidden variable's states apart. It follows the names, so the order of variables does not matter.
  Network first_guess(unsigned run) {
    counts_.scale(0);
    counts_.add_available(data_);
    for (const Variable<>& variable : counts_.variables()) {
      RandomStream random = RandomStream{options_.seed}.substream(run);
      for (const char letter : variable.name()) random = random.substream(static_cast<unsigned char>(letter));
      const std::span<double> counts = counts_.counts(variable.index());
      const bool is_seen = run == 0 && std::ranges::any_of(counts, [](double count) { return count > 0; });
      for (double& count : counts) count = is_seen ? count + 1 : 100 * (0.05 + random.uniform());
    }
    return counts_.network();
  }

  FitReport iterate(Network& net, std::size_t& iterations) {
    auto engine = expectation_.engine(net);
    FitReport own{{.objective = -HUGE_VAL}};
    for (std::size_t step = 0; step < options_.max_iterations && !own.converged && !was_stopped_; ++step) {
      if (step > 0) engine.update(net);
      const ExpectedCounts expected = blocks_.expect(expectation_, engine, net, options_.threads);
      const double earlier = std::exchange(own.objective, expected.log_partition + counts_.log_prior(net));
      own.converged = std::abs(own.objective - earlier) <= options_.tolerance * weight_;
      counts_.scale(0);
      for (Index variable = 0; variable < expected.factors.size(); ++variable)
        counts_.add(variable, expected.factors[variable]);
      net = counts_.network();
      was_stopped_ = !detail::goes_on(options_.progress, ++iterations, own.objective);
    }
    own.unseen = counts_.unseen_rows();
    return own;
  }

  Counts counts_;
  const Dataset& data_;
  const FitOptions& options_;
  const Expectation& expectation_;
  RowBlocks<> blocks_;
  double weight_;
  bool was_stopped_ = false;
};

}  // namespace learning

/// The network's tables from data, whose columns are matched by name and label. Tied tables stay tied. If cells
/// are missing, or a variable has no column, it runs EM, which assumes that whether a cell is missing does not
/// depend on its value. The network's handles work in the result.
template <NetworkStructure Structure, PriorPolicy Prior = MaximumLikelihood,
          ExpectationPolicy Expectation = ExactExpectation>
[[nodiscard]] auto fit(const Structure& structure, const Dataset& rows, const Prior& prior = {},
                       const FitOptions& options = {}, const Expectation& expectation = {}) {
  detail::require_option(options.max_iterations > 0, "max_iterations", "at least 1", 0);
  std::optional<Dataset> matched;
  const Dataset& data =
      rows.is_over(structure.variables()) ? rows : matched.emplace(rows.matched_to(structure));
  ParameterCounts<Prior> counts{structure, prior};
  if (data.first_incomplete_variable() == no_index) {
    counts.add_available(data);
    if (options.report != nullptr) *options.report = {{.converged = true}, counts.unseen_rows()};
    return counts.network();
  }
  std::optional<decltype(counts.network())> start;
  if (options.starts_from_tables) {
    ParameterCounts<> given{structure};
    for (const Variable<>& variable : structure.variables())
      given.add(variable.index(),
                to_table<double>(structure.cpt(variable).table(), structure.cpt(variable).scope().extents())
                    .as(Entries::potentials)
                    .values());
    start = given.network();
  }
  learning::EmRun<Prior, Expectation> em{std::move(counts), data, options, expectation};
  auto net = em.run(std::move(start));
  if (options.report != nullptr) *options.report = std::move(em.report);
  return net;
}

/// The same for a DAG, or a member of a class, whose vertex i is the data's variable i.
template <DirectedGraph G, PriorPolicy Prior = MaximumLikelihood,
          ExpectationPolicy Expectation = ExactExpectation>
[[nodiscard]] auto fit(const G& graph, const Dataset& data, const Prior& prior = {},
                       const FitOptions& options = {}, const Expectation& expectation = {}) {
  return fit(network_of(member_of(graph, data), data), data, prior, options, expectation);
}

}  // namespace sepset
