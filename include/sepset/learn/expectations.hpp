#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "sepset/infer/belief_propagation.hpp"
#include "sepset/infer/junction_tree.hpp"
#include "sepset/model/factor_graph.hpp"

// The engines that give learners their expected counts.
namespace sepset {

/// For each factor, the expected weight of the rows at each of its entries; and the sum of the rows' weighted
/// log partition functions.
struct ExpectedCounts {
  std::vector<std::vector<double>> factors;  ///< In the model's order, last variable fastest.
  double log_partition = 0;                  ///< For a network, the log-likelihood.
};

/// A policy that holds its own cases, such as sequences, which are no rows over the model's variables.
template <typename E>
concept ExpectationOverOwnCases = requires(const E& policy, const FactorGraph<>& model) {
  { policy.expect_all(policy.engine(model), 1U) } -> std::same_as<ExpectedCounts>;
};

/// `policy.engine(model)` has `update(model)`, and `policy.expect(engine, model, rows)` may be called by
/// several threads. It throws `ImpossibleEvidence` for a row of probability zero.
template <typename E>
concept ExpectationPolicy = ExpectationOverOwnCases<E> ||
    requires(const E& policy, const FactorGraph<>& model, const Dataset& rows) {
  { policy.expect(policy.engine(model), model, rows) } -> std::same_as<ExpectedCounts>;
};

/// By the junction tree's batches.
struct ExactExpectation {
  ExactOptions options{};  ///< For the engine.

  /// See `ExpectationPolicy`.
  template <FactorGraphModel Model>
  [[nodiscard]] JunctionTree<Model> engine(const Model& model) const {
    return JunctionTree<Model>{model, options};
  }

  /// From the gradient of log Z by the log potentials.
  template <FactorGraphModel Model>
  [[nodiscard]] ExpectedCounts expect(const JunctionTree<Model>& engine, const Model& model,
                                      const Dataset& rows) const {
    const auto gradient = engine.log_partition_gradient(rows);
    ExpectedCounts counts{{}, gradient.value};
    model.for_each_factor([&](std::span<const Index> /*scope*/, const auto& /*function*/, Index /*id*/) {
      counts.factors.push_back(gradient.by_log(to_index(counts.factors.size())).values());
    });
    return counts;
  }
};

/// By belief propagation on each row, with the Bethe estimate of its log partition function.
struct BeliefExpectation {
  /// For the engine.
  PropagationOptions options{.damping = 0.3, .tolerance = 1e-7, .max_iterations = 200};

  /// See `ExpectationPolicy`.
  template <FactorGraphModel Model>
  [[nodiscard]] BeliefPropagation<Model> engine(const Model& model) const {
    return BeliefPropagation<Model>{model, options};
  }

  /// From the factors' beliefs.
  template <FactorGraphModel Model>
  [[nodiscard]] ExpectedCounts expect(const BeliefPropagation<Model>& engine, const Model& model,
                                      const Dataset& rows) const {
    ExpectedCounts counts;
    std::vector<Scope> scopes;
    model.for_each_factor([&](std::span<const Index> scope, const auto& /*function*/, Index /*id*/) {
      counts.factors.emplace_back(entry_count(scopes.emplace_back(engine.variables(), scope).extents()));
    });
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (rows.weight(row) == 0) continue;
      const auto beliefs = engine.infer(rows[row]);
      counts.log_partition += rows.weight(row) * beliefs.log_partition_estimate();
      for (std::size_t factor = 0; factor < scopes.size(); ++factor) {
        const auto marginal = beliefs.factor_marginal(scopes[factor]);
        for (std::size_t i = 0; i < marginal.values().size(); ++i)
          counts.factors[factor][i] += rows.weight(row) * marginal.values()[i];
      }
    }
    return counts;
  }
};

namespace learning {

/// A data set in blocks for threads. The blocks do not depend on their number, and so neither do the sums.
template <typename = void>
class RowBlocks {
 public:
  explicit RowBlocks(const Dataset& data) : data_(data) {
    const std::size_t count = std::clamp<std::size_t>(data.size() / 1024, 1, 32);
    for (std::size_t block = 0; block < count; ++block) {
      std::vector<std::size_t> rows(data.size() * (block + 1) / count - data.size() * block / count);
      std::iota(rows.begin(), rows.end(), data.size() * block / count);
      blocks_.push_back(data.select(rows));
    }
  }

  /// Over all blocks and shards.
  template <typename Policy, typename Engine, typename Model>
  [[nodiscard]] ExpectedCounts expect(const Policy& policy, const Engine& engine, const Model& model,
                                      unsigned threads) const {
    ExpectedCounts sum;
    const std::size_t round = thread_count(threads);
    for (std::size_t first = 0; first < blocks_.size(); first += round) {
      std::vector<ExpectedCounts> parts(std::min(round, blocks_.size() - first));
      parallel_for(parts.size(), threads, [&](std::size_t part, std::size_t end) {
        for (; part < end; ++part) parts[part] = policy.expect(engine, model, blocks_[first + part]);
      });
      for (const ExpectedCounts& part : parts) {
        sum.log_partition += part.log_partition;
        sum.factors.resize(part.factors.size());
        for (std::size_t factor = 0; factor < part.factors.size(); ++factor) {
          sum.factors[factor].resize(part.factors[factor].size());
          std::ranges::transform(sum.factors[factor], part.factors[factor], sum.factors[factor].begin(),
                                 std::plus{});
        }
      }
    }
    data_.sum_over_shards({&sum.log_partition, 1});
    for (std::vector<double>& counts : sum.factors) data_.sum_over_shards(counts);
    return sum;
  }

  template <ExpectationOverOwnCases Policy, typename Engine, typename Model>
  [[nodiscard]] ExpectedCounts expect(const Policy& policy, const Engine& engine, const Model& /*model*/,
                                      unsigned threads) const {
    return policy.expect_all(engine, threads);
  }

 private:
  const Dataset& data_;
  std::vector<Dataset> blocks_;
};

}  // namespace learning
}  // namespace sepset
