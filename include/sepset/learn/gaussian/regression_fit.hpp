#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "sepset/learn/parameter_counts.hpp"
#include "sepset/model/gaussian_network.hpp"

namespace sepset::learning {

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
template <GaussianModel Network, PriorPolicy Prior>
class RegressionFit {
 public:
  std::vector<UnseenRows> unseen;

  RegressionFit(const Dag& dag, const Prior& prior)
      : dag_(dag), order_(topological_order(dag)), prior_(prior) {}

  /// If `is_start`, a family without enough rows ignores its parents, and no table has a zero.
  Network operator()(const Dataset& data, bool is_start) {
    Network net;
    net.share_variables(data);
    unseen.clear();
    if constexpr (Network::is_hybrid) fit_tables(net, data, is_start);
    const RealColumns<std::void_t<Prior>> columns{data};
    Regressor<std::void_t<Prior>> regressor{columns};
    for (const Index child : order_) {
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
    const auto place_of = [&](Index column) {
      return static_cast<Index>(std::ranges::lower_bound(discrete, column) - discrete.begin());
    };
    Dag dag{to_index(discrete.size())};
    for (const Index column : order_) {
      if (data.variables()[column].is_real()) continue;
      for (const Index parent : dag_.parents(column)) {
        // The network words the refusal of a real parent.
        if (data.variables()[parent].is_real()) net.set_cpt(family_of(column, data), std::vector<double>{});
        static_cast<void>(dag.add_arc(place_of(parent), place_of(column)));
      }
    }
    ParameterCounts<Prior> counts{network_of(dag, states), prior_};
    counts.add_available(states);
    for (Index child = 0; is_start && child < discrete.size(); ++child) {
      for (double& count : counts.counts(child)) ++count;
    }
    const auto tables = counts.network();
    for (const Index child : topological_order(dag))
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
  std::vector<Index> order_;  // With parents first, no arc needs a search for a cycle.
  const Prior& prior_;
};

}  // namespace sepset::learning
