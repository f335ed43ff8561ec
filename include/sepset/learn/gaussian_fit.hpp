#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sepset/learn/fit.hpp"
#include "sepset/learn/gaussian/regression_fit.hpp"
#include "sepset/learn/gaussian_evaluation.hpp"

// Fitting networks with real variables.
namespace sepset {

namespace learning {

/// Each incomplete row as `draws` rows from its posterior, which share its weight.
template <RealNetwork Network>
Dataset drawn_completions(const JunctionTree<Network>& engine, const Dataset& data, std::size_t draws,
                          const FitOptions& options) {
  std::vector<std::size_t> rows;
  std::vector<std::size_t> incomplete;
  for (std::size_t row = 0; row < data.size(); ++row) {
    bool is_whole = true;
    for (Index variable = 0; variable < data.variables().size(); ++variable)
      is_whole = is_whole && data.column(variable)[row] != unobserved;
    // A row without weight may be impossible.
    if (data.weight(row) > 0) (is_whole ? rows : incomplete).push_back(row);
  }
  const std::size_t whole = rows.size();
  for (const std::size_t row : incomplete) rows.insert(rows.end(), draws, row);
  Dataset completed = data.select(rows);
  std::vector<double> weights;
  for (std::size_t row = 0; row < rows.size(); ++row)
    weights.push_back(completed.weight(row) / static_cast<double>(row < whole ? 1 : draws));
  completed.set_weights(weights);
  engine.for_each_row(
      data.select(incomplete), options.threads,
      [&](std::size_t row, const Evidence& evidence, auto& workspace) {
        const Dataset drawn =
            engine.sample(evidence, draws, workspace, {.seed = options.seed, .first_row = row * draws});
        for (Index variable = 0; variable < data.variables().size(); ++variable) {
          for (std::size_t i = 0; i < draws; ++i)
            completed.edit_column(variable).copy(whole + row * draws + i, drawn.column(variable), i);
        }
      });
  return completed;
}

}  // namespace learning

/// `fit<GaussianNetwork>(dag, data)`: least squares with unbiased variances, and tables as `fit` makes them,
/// for a DAG or a member of a class. If cells are missing it runs EM on ten seeded draws for each such row,
/// until the likelihood stops rising; `restarts` and `starts_from_tables` do not apply.
template <RealNetwork Network, DirectedGraph G, PriorPolicy Prior = MaximumLikelihood>
[[nodiscard]] Network fit(const G& graph, const Dataset& data, const Prior& prior = {},
                          const FitOptions& options = {}) {
  const Dag dag = member_of(graph, data);
  const bool is_complete = data.first_incomplete_variable() == no_index;
  learning::RegressionFit<Network, Prior> estimate{dag, prior};
  Network net = estimate(data, !is_complete);
  FitReport report{{.converged = is_complete, .objective = is_complete ? 0 : -HUGE_VAL}};
  while (!report.converged && report.iterations < options.max_iterations) {
    Network next = estimate(learning::drawn_completions(JunctionTree<Network>{net}, data, 10, options), false);
    const double objective = log_likelihood(JunctionTree<Network>{next, {.threads = options.threads}}, data);
    report.converged = objective <= report.objective + options.tolerance * data.total_weight();
    if (objective > report.objective) net = std::move(next);
    report.objective = std::max(report.objective, objective);
    if (!detail::goes_on(options.progress, ++report.iterations, report.objective)) break;
  }
  report.unseen = std::move(estimate.unseen);
  if (options.report != nullptr) *options.report = std::move(report);
  return net;
}

/// The same for a network's graph, whose variables are matched to the columns by name. Its handles work in the
/// result.
template <RealNetwork Network, PriorPolicy Prior = MaximumLikelihood>
[[nodiscard]] Network fit(const Network& structure, const Dataset& rows, const Prior& prior = {},
                          const FitOptions& options = {}) {
  return fit<Network>(structure.graph(), rows.matched_to(structure), prior, options);
}

}  // namespace sepset
