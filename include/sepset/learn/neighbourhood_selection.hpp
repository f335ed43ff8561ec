#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/graph/traversal.hpp"
#include "sepset/learn/data_checks.hpp"
#include "sepset/learn/log_linear/lbfgs.hpp"

namespace sepset {

/// The graph of a pairwise Markov random field: each variable is regressed on indicators of all the others,
/// with an L1 penalty, and keeps those with a weight (Ravikumar, Wainwright and Lafferty).
struct NeighbourhoodSelection {
  /// On the mean log-likelihood. Zero chooses sqrt(log(variables) / rows).
  double penalty = 0;
  /// Whether an edge needs both of its ends to keep it, or only one.
  bool needs_both = true;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;

  /// Vertex i is the data's variable i. Throws `InvalidArgument` for missing cells.
  template <std::same_as<Dataset> Data>
  [[nodiscard]] UndirectedGraph learn(const Data& data) const {
    learning::require_complete(data, "neighbourhood selection", "fill them in first");
    const Index size = data.variables().size();
    const double total = data.total_weight();
    const LogLinearOptions options{
        .l1 = penalty != 0 ? penalty : std::sqrt(std::log(size + 1.0) / std::max(total, 1.0)),
        .tolerance = 1e-5,
        .max_iterations = 300};
    options.check();
    std::vector<VertexFlags> kept(size, VertexFlags(size));
    parallel_for(total > 0 ? size : 0, data.is_sharded() ? 1 : threads,
                 [&](std::size_t target, std::size_t end) {
                   for (; target < end; ++target)
                     kept[target] = regress(data, to_index(target), total, options);
                 });
    UndirectedGraph graph{size};
    for (Index a = 0; a < size; ++a) {
      for (Index b = 0; b < a; ++b) {
        if (kept[a][b] + kept[b][a] > (needs_both ? 1 : 0)) graph.add_edge(a, b);
      }
    }
    return graph;
  }

 private:
  /// The weights are a row of intercepts, and then a row for each state of each variable, along the target's
  /// states.
  template <typename Data>
  static VertexFlags regress(const Data& data, Index target, double total, const LogLinearOptions& options) {
    const Registry& variables = data.variables();
    const std::size_t states = variables.cardinalities()[target];
    std::vector<double> logits(data.size() * states);
    const auto for_each_term = [&](const auto& visit) {
      for (Index other = 0; other < variables.size(); ++other) {
        data.column(other).visit([&](auto cells) {
          const std::size_t first = other == target ? 0 : (1 + variables.first_state(other)) * states;
          const std::size_t stride = other == target ? 0 : states;
          for (std::size_t row = 0; row < cells.size(); ++row) {
            for (std::size_t state = 0; state < states; ++state)
              visit(logits[row * states + state], first + cells[row] * stride + state);
          }
        });
      }
    };
    const auto loss = [&](std::span<const double> weights, std::span<double> gradient) {
      std::ranges::fill(logits, 0);
      for_each_term([&](double& logit, std::size_t place) { logit += weights[place]; });
      double value = 0;
      for (std::size_t row = 0; row < data.size(); ++row) {
        const std::span<double> own{&logits[row * states], states};
        const double share = data.weight(row) / total;
        value -= share * own[data.column(target)[row]];
        value += share * learning::softmax(own);
        own[data.column(target)[row]] -= 1;
        for (double& residual : own) residual *= share;
      }
      for_each_term([&](double residual, std::size_t place) { gradient[place] += residual; });
      data.sum_over_shards(gradient);
      data.sum_over_shards({&value, 1});
      return value;
    };
    std::vector<double> weights((1 + variables.state_count()) * states);
    learning::Lbfgs<decltype(loss)>{loss, options, states}.minimise(weights);
    VertexFlags kept(variables.size());
    for (Index other = 0; other < variables.size(); ++other) {
      const std::span<const double> own{&weights[(1 + variables.first_state(other)) * states],
                                        variables.cardinalities()[other] * states};
      kept[other] = std::ranges::any_of(own, [](double weight) { return std::abs(weight) > 1e-4; }) ? 1 : 0;
    }
    return kept;
  }
};

}  // namespace sepset
