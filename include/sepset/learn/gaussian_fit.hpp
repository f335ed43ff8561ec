#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/infer/gaussian_exact.hpp"
#include "sepset/learn/structural_em.hpp"

// Learning networks with real variables.
namespace sepset {

template <typename N>
concept RealNetwork = std::same_as<N, GaussianNetwork> || std::same_as<N, HybridNetwork>;

namespace learning {

/// Least squares, with the unbiased variance.
inline LinearGaussian least_squares(const FamilyRegression& source, std::size_t configuration) {
  const double* const means = &source.means[configuration * source.side];
  const std::size_t outputs = source.side - source.inputs;
  const double* const triangle = source.triangle(configuration);
  std::vector<double> intercept(means + source.inputs, means + source.side);
  std::vector<double> weights(outputs * source.inputs);
  std::vector<double> variance(outputs * outputs);
  for (std::size_t i = 0; i < outputs; ++i) {
    double* const own = weights.data() + i * source.inputs;
    for (std::size_t pivot = source.inputs; pivot-- > 0;) {
      const double* const row = triangle + pivot * source.side;
      if (row[pivot] == 0) continue;
      own[pivot] = (row[source.inputs + i] -
                    std::inner_product(row + pivot + 1, row + source.inputs, own + pivot + 1, 0.0)) /
                   row[pivot];
      intercept[i] -= own[pivot] * means[pivot];
    }
    for (std::size_t j = 0; j < outputs; ++j) {
      for (std::size_t row = source.inputs; row <= source.inputs + std::min(i, j); ++row)
        variance[i * outputs + j] += triangle[row * source.side + source.inputs + i] *
                                     triangle[row * source.side + source.inputs + j] /
                                     source.degrees_of_freedom(configuration);
    }
    double& diagonal = variance[i * (outputs + 1)];
    diagonal = std::max(diagonal * (outputs > 1 ? 1 + 1e-13 : 1), source.least_variances[source.inputs + i]);
  }
  return {std::move(intercept), std::move(weights), std::move(variance)};
}

/// A network with this graph, from the rows that have each family.
template <RealNetwork Network, PriorPolicy Prior>
class RegressionFit {
 public:
  std::vector<UnseenRows> unseen;

  RegressionFit(const Dag& dag, const Prior& prior) noexcept : dag_(dag), prior_(prior) {}

  /// If `is_start`, a family without enough rows ignores its parents, and no table has a zero.
  Network operator()(const Dataset& data, bool is_start) {
    Network net;
    net.share_variables(data);
    unseen.clear();
    if constexpr (Network::is_hybrid) fit_tables(net, data, is_start);
    const RealColumns<std::void_t<Prior>> columns{data};
    Regressor<std::void_t<Prior>> regressor{columns};
    for (const Index child : topological_order(dag_)) {
      if (data.variables()[child].is_real())
        net.set_cpds(family_of(child, data), fit_functions(regressor, data.variables(), child, is_start));
    }
    return net;
  }

 private:
  [[nodiscard]] Family<dynamic, dynamic> family_of(Index child, const Dataset& data) const {
    return data.variables()[child] | Scope{data.variables(), dag_.parents(child)};
  }

  void fit_tables(Network& net, const Dataset& data, bool is_start) {
    std::vector<Index> discrete;
    for (const Variable<>& variable : data.variables()) {
      if (!variable.is_real()) discrete.push_back(variable.index());
    }
    const Dataset states = data.select_columns(discrete);
    Dag dag{to_index(discrete.size())};
    for (Index child = 0; child < discrete.size(); ++child) {
      for (const Index parent : dag_.parents(discrete[child])) {
        // The network words the refusal of a real parent.
        if (data.variables()[parent].is_real())
          net.set_cpt(family_of(discrete[child], data), std::vector<double>{});
        static_cast<void>(dag.add_arc(
            static_cast<Index>(std::ranges::lower_bound(discrete, parent) - discrete.begin()), child));
      }
    }
    ParameterCounts<Prior> counts{network_of(dag, states), prior_};
    counts.add_available(states);
    for (Index child = 0; is_start && child < discrete.size(); ++child) {
      for (double& count : counts.counts(child)) ++count;
    }
    const auto tables = counts.network();
    for (Index child = 0; child < discrete.size(); ++child)
      net.set_cpt(family_of(discrete[child], data),
                  std::vector<double>(tables.cpt(states.variables()[child]).values()));
    for (const UnseenRows& rows : counts.unseen_rows())
      unseen.push_back({data.variables()[discrete[rows.variable.index()]], rows.count, rows.first});
  }

  /// A configuration with too few rows for its own takes the function of all rows together.
  template <typename Regressor>
  std::vector<LinearGaussian> fit_functions(Regressor& regressor, const Registry& variables, Index child,
                                            bool is_start) {
    std::vector<Index> family;
    std::vector<Index> selectors;
    std::size_t inputs = 0;
    for (const Index parent : dag_.parents(child)) {
      (variables[parent].is_real() ? family : selectors).push_back(parent);
      inputs += variables[parent].dimension();
    }
    family.push_back(child);
    const std::size_t count = entry_count(Scope{variables, selectors}.extents());
    if (count > max_counted_cells / (inputs + 1) / (inputs + 1))
      detail::fail<InvalidModel>(
          {"the discrete parents of '", variables[child].name(), "' have too many configurations: ", count});
    FamilyRegression all = regressor.regress(family);
    const bool ignores_parents = is_start && all.degrees_of_freedom(0) < 2;
    if (ignores_parents) all = regressor.regress({&child, 1});
    if (all.degrees_of_freedom(0) <= 0)
      detail::fail<InvalidArgument>({"column '", variables[child].name(), "' needs ", all.inputs + 2,
                                     " rows with its family, and has ", all.weights[0]});
    std::vector<LinearGaussian> functions(count, least_squares(all, 0));
    if (ignores_parents) {
      for (LinearGaussian& function : functions)
        function.weights = std::vector<double>(inputs * variables[child].dimension());
    }
    if (ignores_parents || selectors.empty()) return functions;
    family.insert(family.begin(), selectors.begin(), selectors.end());
    const FamilyRegression each = regressor.regress(family);
    const double pooled = each.pooled_variance();
    for (std::size_t i = 0; i < count; ++i) {
      if (each.degrees_of_freedom(i) > 0) {
        functions[i] = least_squares(each, i);
        if (each.side == each.inputs + 1) functions[i].variance = each.variance(i, pooled);
        continue;
      }
      if (unseen.empty() || unseen.back().variable.index() != child)
        unseen.push_back({variables[child], 0, variables.entry_name(selectors, i)});
      ++unseen.back().count;
    }
    return functions;
  }

  const Dag& dag_;
  const Prior& prior_;
};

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

/// The weighted sum of the rows' log densities, with missing cells integrated out.
template <RealNetwork Network, OrderingPolicy Ordering>
[[nodiscard]] double log_likelihood(const gaussian::Engine<Network, Ordering>& engine, const Dataset& rows) {
  const std::vector<double> logs = engine.log_evidence(rows.matched_to(engine));
  double sum = 0;
  for (std::size_t row = 0; row < rows.size(); ++row)
    sum += rows.weight(row) > 0 ? rows.weight(row) * logs[row] : 0;
  rows.sum_over_shards({&sum, 1});
  return sum;
}

/// For each row, the most probable state of a discrete target given the row's other cells; the first of
/// several. A row that the network makes impossible gets `unobserved`.
template <RealNetwork Network, OrderingPolicy Ordering>
[[nodiscard]] std::vector<State> classify(const gaussian::Engine<Network, Ordering>& engine,
                                          const Variable<>& target, const Dataset& rows) {
  [[maybe_unused]] const Index column = engine.variables().index_of(target);
  if (target.is_real())
    detail::fail<InvalidArgument>({"variable '", target.name(), "' is real, so it has no classes"});
  std::vector<State> states(rows.size(), unobserved);
  if constexpr (Network::is_hybrid) {
    Dataset features = rows.matched_to(engine);
    for (std::size_t row = 0; row < rows.size(); ++row) features.edit_column(column).set(row, unobserved);
    engine.for_each_row(features, 0, [&](std::size_t row, const Evidence& evidence, auto& workspace) {
      const HybridPosterior& posterior = engine.infer(evidence, workspace, {.targets = {target}});
      if (!posterior.is_impossible()) states[row] = posterior.marginal(target).most_probable();
    });
  }
  return states;
}

/// Its free parameters.
template <RealNetwork Network>
[[nodiscard]] double parameters_of(const Network& net) {
  double count = 0;
  for (const Variable<>& variable : net.variables()) {
    double inputs = 1;
    for (const Variable<>& parent : net.parents(variable)) inputs += parent.dimension();
    const double size = variable.dimension();
    count += static_cast<double>(entry_count(net.parents(variable).extents())) *
             (size * inputs + size * (size + 1) / 2 + variable.cardinality() - 1);
  }
  return count;
}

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
  FitReport report{.converged = is_complete, .objective = is_complete ? 0 : -HUGE_VAL};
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

/// `learn_network<HybridNetwork>(data)`: from data to a fitted network. If cells are missing, the search runs
/// in rounds on rows completed by the network so far, and the graph with the highest BIC on the real data is
/// kept.
template <RealNetwork Network, StructureSearch Search = OrderSearch<>, PriorPolicy Prior = BDeu>
[[nodiscard]] Network learn_network(const Dataset& data, const Search& search = Search{},
                                    const Prior& prior = {}, const FitOptions& options = {}) {
  if (data.first_incomplete_variable() == no_index)
    return fit<Network>(search.learn(data), data, prior, options);
  FitOptions rough{
      .max_iterations = 3, .seed = options.seed, .threads = options.threads, .progress = options.progress};
  Network net = fit<Network>(Dag{data.variables().size()}, data, BDeu{}, rough);
  // A draw that many cases shared would pass for a pattern.
  const Dataset cases = data.with_counts_expanded();
  Dag best;
  double highest = -HUGE_VAL;
  for (int round = 0; round < 6; ++round, ++rough.seed) {
    const Dag dag =
        member_of(search.learn(learning::drawn_completions(JunctionTree<Network>{net}, cases, 1, rough)), data);
    net = fit<Network>(dag, data, BDeu{}, rough);
    const double score = log_likelihood(JunctionTree<Network>{net}, data) -
                         Bic::penalty(parameters_of(net), data.total_weight());
    if (round == 0 || score > highest) best = dag;
    highest = std::max(highest, score);
  }
  return fit<Network>(best, data, prior, options);
}

}  // namespace sepset
