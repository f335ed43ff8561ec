#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/infer/junction_tree.hpp"
#include "sepset/learn/independence_tests.hpp"

// How well a network fits data.
namespace sepset {

namespace learning {

/// Over all shards. A row without weight may be impossible.
template <std::ranges::random_access_range Logs>
double weighted_sum(const Logs& logs, const Dataset& rows) {
  double sum = 0;
  for (std::size_t row = 0; row < rows.size(); ++row)
    sum += rows.weight(row) > 0 ? rows.weight(row) * logs[row] : 0;
  rows.sum_over_shards({&sum, 1});
  return sum;
}

}  // namespace learning

/// The weighted sum of the rows' log-probabilities, with missing cells summed out.
template <DirectedModel Network>
[[nodiscard]] double log_likelihood(const ExactEngine<Network>& engine, const Dataset& rows) {
  return learning::weighted_sum(rows.is_over(engine.variables()) ? engine.log_evidence(rows)
                                                                 : engine.log_evidence(rows.matched_to(engine)),
                                rows);
}

/// A network of any kind of variables, whose `parents(variable)` is a `Scope`.
template <typename M>
concept HasParents = HasVariables<M> && requires(const M& net, const Variable<>& variable) {
  { net.parents(variable) } -> std::same_as<Scope>;
};

/// The free parameters of its tables, were they all dense and untied, and of its regressions.
template <HasParents Network>
[[nodiscard]] double parameters_of(const Network& net) {
  double count = 0;
  for (const Variable<>& variable : net.variables()) {
    const Scope parents = net.parents(variable);
    double inputs = 1;
    for (const Variable<>& parent : parents) inputs += parent.dimension();
    const double size = variable.dimension();
    count += static_cast<double>(entry_count(parents.extents())) *
             (size * inputs + size * (size + 1) / 2 + variable.cardinality() - 1);
  }
  return count;
}

/// For each row, the most probable state of the target given the row's other cells; the first of several.
/// A row that the network makes impossible gets `unobserved`.
template <DirectedModel Network>
[[nodiscard]] std::vector<State> classify(const ExactEngine<Network>& engine, const Variable<>& target,
                                          const Dataset& rows) {
  Dataset features = rows.matched_to(engine);
  for (std::size_t row = 0; row < rows.size(); ++row)
    features.edit_column(engine.variables().index_of(target)).set(row, unobserved);
  const auto posteriors = engine.infer(features, {.targets = {target}});
  std::vector<State> states(rows.size(), unobserved);
  const auto marginals = posteriors.marginal(target);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto marginal = marginals.row(static_cast<Eigen::Index>(row));
    if (!posteriors.is_impossible(row))
      states[row] = static_cast<State>(std::max_element(marginal.begin(), marginal.end()) - marginal.begin());
  }
  return states;
}

/// The options of `cross_validate`.
struct ValidationOptions {
  std::size_t folds = 10;  ///< From 2 to the number of rows.
  /// The variable to classify, if any.
  std::string target{};
  std::uint64_t seed = 0;  ///< For the shuffle.
  /// Its value is the share of the folds that is done. Stopping leaves out the rest.
  ProgressCallback progress{};
};

/// The result of `cross_validate`.
struct Validation {
  /// For each row, when it was held out.
  double log_likelihood = 0;
  /// Of the rows that have the target, the share that was classified rightly; zero without a target.
  double accuracy = 0;
};

/// `learn(rows)` returns a network; each fold of the shuffled rows is judged by the one learned from the
/// others.
template <std::invocable<const Dataset&> Learn>
[[nodiscard]] Validation cross_validate(const Dataset& given, const Learn& learn,
                                        const ValidationOptions& options = {}) {
  const Dataset data = given.with_counts_expanded();
  detail::require_option(options.folds >= 2 && options.folds <= data.size(), "folds",
                         "from 2 to the number of rows", static_cast<double>(options.folds));
  const Index target = options.target.empty() ? no_index : data.variables().at(options.target).index();
  RandomStream random{options.seed};
  const PlainVector<Index> order = random_permutation(to_index(data.size()), random);
  double log_sum = 0;
  double weight = 0;
  std::array<double, 2> wrong_and_right{};
  for (std::size_t fold = 0; fold < options.folds; ++fold) {
    std::array<std::vector<std::size_t>, 2> rows;
    for (std::size_t row = 0; row < data.size(); ++row)
      rows[order[row] % options.folds == fold ? 1 : 0].push_back(row);
    const JunctionTree engine{learn(data.select(rows[0]))};
    const Dataset held = data.select(rows[1]).matched_to(engine);
    log_sum += log_likelihood(engine, held);
    weight += held.total_weight();
    if (target != no_index) {
      const Variable<>& own = engine.variables().at(options.target);
      const std::vector<State> states = classify(engine, own, held);
      for (std::size_t row = 0; row < held.size(); ++row) {
        if (held.at(row, own) != unobserved)
          wrong_and_right[held.at(row, own) == states[row] ? 1 : 0] += held.weight(row);
      }
    }
    if (!detail::goes_on(options.progress, fold + 1,
                         static_cast<double>(fold + 1) / static_cast<double>(options.folds)))
      break;
  }
  data.sum_over_shards(wrong_and_right);
  return {log_sum / weight,
          wrong_and_right[1] == 0 ? 0 : wrong_and_right[1] / (wrong_and_right[0] + wrong_and_right[1])};
}

/// An independence that a graph implies, and what the data say of it.
struct ImpliedIndependence {
  Variable<> first;   ///< The one whose parents are given.
  Variable<> second;  ///< No descendant of it.
  Scope given;        ///< The parents of `first`.
  TestResult test;    ///< Before any adjustment.
  /// By Holm's method: reject those below your level, and the chance of any false rejection is at most that.
  double adjusted_p_value = 1;
};

/// Tests each pair that is not adjacent, given the parents of one that is no ancestor of the other. The least
/// plausible come first. Vertex i is the data's variable i.
template <IndependenceTest Test = GSquared>
[[nodiscard]] std::vector<ImpliedIndependence> check_model(const Dag& dag, const Dataset& data,
                                                           const Test& test = {}) {
  const Registry& variables = data.variables();
  learning::require_vertex_per_column(dag.size(), data);
  const RowSets<std::void_t<Test>> sets{data};
  Counter<std::void_t<Test>> counter{sets};
  const std::vector<Index> order = topological_order(dag);
  std::vector<Index> depths(dag.size());
  for (const Index vertex : order) {
    for (const Index parent : dag.parents(vertex))
      depths[vertex] = std::max(depths[vertex], depths[parent] + 1);
  }
  std::vector<ImpliedIndependence> implied;
  for (Index later = 0; later < dag.size(); ++later) {
    for (Index earlier = 0; earlier < dag.size(); ++earlier) {
      if (std::tie(depths[earlier], variables[earlier].name()) >=
              std::tie(depths[later], variables[later].name()) ||
          dag.has_arc(earlier, later))
        continue;
      std::vector<Index> scope{later, earlier};
      scope.insert(scope.end(), dag.parents(later).begin(), dag.parents(later).end());
      implied.push_back(
          {variables[later], variables[earlier], {variables, dag.parents(later)}, test(counter, scope)});
    }
  }
  std::ranges::stable_sort(implied, {}, [](const ImpliedIndependence& own) {
    return std::pair{own.test.p_value, -own.test.statistic};
  });
  double highest = 0;
  for (std::size_t i = 0; i < implied.size(); ++i)
    implied[i].adjusted_p_value = highest =
        std::clamp(static_cast<double>(implied.size() - i) * implied[i].test.p_value, highest, 1.0);
  return implied;
}

}  // namespace sepset
