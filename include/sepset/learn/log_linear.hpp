#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "sepset/learn/log_linear/layout.hpp"
#include "sepset/model/grid.hpp"

// Fitting undirected models, with a weight for each entry of each function.
namespace sepset {

/// `method.fit(layout, data, options, weights)` improves the weights, and reports how that ended.
template <typename M>
concept LogLinearMethod = requires(const M& method, const learning::LogLinearLayout<>& layout,
                                   const Dataset& data, const LogLinearOptions& options,
                                   std::vector<double>& weights) {
  { method.fit(layout, data, options, weights) } -> std::same_as<IterationReport>;
};

/// The likelihood itself, by L-BFGS, with one inference for each step. It takes missing cells and hidden
/// variables, for a further inference on each row.
template <ExpectationPolicy Expectation = ExactExpectation>
struct ExactLikelihood {
  Expectation expectation{};  ///< The engine for the moments.

  /// See `LogLinearMethod`.
  IterationReport fit(const learning::LogLinearLayout<>& layout, const Dataset& data,
                      const LogLinearOptions& options, std::vector<double>& weights) const {
    const bool is_complete = data.first_incomplete_variable() == no_index;
    const std::vector<double> moments =
        is_complete ? layout.moments(data) : std::vector<double>(weights.size());
    std::optional<learning::RowBlocks<>> blocks;
    if (!is_complete) blocks.emplace(data);
    // Equal weights would leave a hidden variable's states alike for ever.
    RandomStream random{options.seed};
    for (double& weight : weights) weight += is_complete ? 0 : 0.2 * (random.uniform() - 0.5);
    const double total = data.total_weight();
    auto engine = expectation.engine(layout.model<FactorGraph<>>(weights));
    const auto loss = [&](std::span<const double> point, std::span<double> gradient) {
      const auto model = layout.model<FactorGraph<>>(point);
      engine.update(model);
      const ExpectedCounts free = expectation.expect(engine, model, Dataset{model, 1});
      layout.add(free, 1, gradient);
      double value = free.log_partition;
      for (std::size_t i = 0; i < point.size(); ++i) {
        value -= moments[i] * point[i];
        gradient[i] -= moments[i];
      }
      if (!blocks) return value;
      const ExpectedCounts clamped = blocks->expect(expectation, engine, model, options.threads);
      layout.add(clamped, -1 / total, gradient);
      return value - clamped.log_partition / total;
    };
    return learning::Lbfgs<decltype(loss)>{loss, options}.minimise(weights);
  }
};
/// For `ExactLikelihood{BeliefExpectation{}}`.
template <ExpectationPolicy Expectation>
ExactLikelihood(Expectation) -> ExactLikelihood<Expectation>;

/// Iterative proportional fitting: each factor in turn is scaled until its marginal is the data's. It takes no
/// penalty and no shared function; else `InvalidArgument`.
template <ExpectationPolicy Expectation = ExactExpectation>
struct ProportionalFitting {
  Expectation expectation{};  ///< The engine for the marginals.

  /// See `LogLinearMethod`.
  IterationReport fit(const learning::LogLinearLayout<>& layout, const Dataset& data,
                      const LogLinearOptions& options, std::vector<double>& weights) const {
    if (layout.has_ties || options.l1 > 0 || options.l2 > 0)
      detail::fail<InvalidArgument>(
          {"proportional fitting takes no penalty and no shared function; use ExactLikelihood"});
    learning::require_complete(data, "proportional fitting", "use ExactLikelihood");
    const std::vector<double> moments = layout.moments(data);
    auto engine = expectation.engine(layout.model<FactorGraph<>>(weights));
    IterationReport report;
    for (bool goes = true; goes && !report.converged && report.iterations < options.max_iterations;) {
      double largest = 0;
      for (Index factor = 0; factor < layout.factor_count(); ++factor) {
        const auto model = layout.model<FactorGraph<>>(weights);
        engine.update(model);
        const std::vector<double> marginal =
            expectation.expect(engine, model, Dataset{model, 1}).factors[factor];
        for (std::size_t i = 0, place = layout.first_weight(factor); i < marginal.size(); ++i, ++place) {
          largest = std::max(largest, std::abs(moments[place] - marginal[i]));
          if (marginal[i] > 0) weights[place] += std::log(moments[place] / marginal[i]);
        }
      }
      report.converged = largest <= options.tolerance;
      goes = detail::goes_on(options.progress, ++report.iterations, largest);
    }
    const auto model = layout.model<FactorGraph<>>(weights);
    engine.update(model);
    report.objective = -expectation.expect(engine, model, Dataset{model, 1}).log_partition;
    for (std::size_t i = 0; i < weights.size(); ++i)
      report.objective += moments[i] > 0 ? moments[i] * weights[i] : 0;
    return report;
  }
};
/// For `ProportionalFitting{BeliefExpectation{}}`.
template <ExpectationPolicy Expectation>
ProportionalFitting(Expectation) -> ProportionalFitting<Expectation>;

/// The product of each variable's conditional given the others, by L-BFGS. It needs no inference, and is
/// consistent.
struct Pseudolikelihood {
  /// See `LogLinearMethod`.
  template <std::same_as<learning::LogLinearLayout<>> Layout>
  IterationReport fit(const Layout& layout, const Dataset& data, const LogLinearOptions& options,
                      std::vector<double>& weights) const {
    learning::require_complete(data, "pseudolikelihood", "use ExactLikelihood");
    static_cast<void>(layout.moments(data));
    const double total = data.total_weight();
    // Each block has its gradient and then its loss. Their number does not depend on the threads.
    std::vector<std::vector<double>> blocks(std::clamp<std::size_t>(data.size() / 256, 1, 8));
    const auto loss = [&](std::span<const double> point, std::span<double> gradient) {
      parallel_for(blocks.size(), options.threads, [&](std::size_t block, std::size_t end) {
        for (; block < end; ++block)
          blocks[block] = sum_rows(layout, data, point, data.size() * block / blocks.size(),
                                   data.size() * (block + 1) / blocks.size());
      });
      for (const std::vector<double>& block : std::span{blocks}.subspan(1))
        std::ranges::transform(blocks[0], block, blocks[0].begin(), std::plus{});
      data.sum_over_shards(blocks[0]);
      for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] = blocks[0][i] / total;
      return blocks[0].back() / total;
    };
    return learning::Lbfgs<decltype(loss)>{loss, options}.minimise(weights);
  }

 private:
  template <typename Layout>
  static std::vector<double> sum_rows(const Layout& layout, const Dataset& data,
                                      std::span<const double> weights, std::size_t row, std::size_t end) {
    std::vector<double> sums(weights.size() + 1);
    std::vector<std::size_t> entries;
    std::vector<double> probabilities;
    for (Evidence evidence{data}; row < end; ++row) {
      const double weight = data.weight(row);
      data.load(row, evidence);
      layout.find_entries(evidence.states(), entries);
      for (Index variable = 0; variable < evidence.states().size() && weight > 0; ++variable) {
        const State own = evidence.states()[variable];
        sums.back() -= weight * layout.conditional(variable, own, entries, weights, probabilities);
        probabilities[own] -= 1;
        layout.for_each_alternative(variable, own, entries, [&](State state, std::size_t place) {
          sums[place] += weight * probabilities[state];
        });
      }
    }
    return sums;
  }
};

/// Stochastic gradient ascent on the likelihood, with the model's moments from Gibbs chains that are never
/// reset. It makes `max_iterations` steps, answers with the mean of the second half, and never reports
/// convergence. With sharded data each shard runs its own chains.
struct PersistentContrastiveDivergence {
  std::size_t chains = 100;    ///< Each makes one sweep for each step.
  double learning_rate = 0.3;  ///< At first; it falls with the root of the steps.

  /// See `LogLinearMethod`.
  template <std::same_as<learning::LogLinearLayout<>> Layout>
  IterationReport fit(const Layout& layout, const Dataset& data, const LogLinearOptions& options,
                      std::vector<double>& weights) const {
    learning::require_complete(data, "contrastive divergence", "use ExactLikelihood");
    detail::require_option(chains > 0 && learning_rate > 0, "chains and learning_rate", "positive", 0);
    const std::vector<double> moments = layout.moments(data);
    std::vector<Chain> all = start_chains(layout, data, options.seed);
    std::vector<double> point = weights;
    // A weight that many factors share has a gradient as many times larger.
    std::vector<double> uses(weights.size());
    for (Index factor = 0; factor < layout.factor_count(); ++factor) ++uses[layout.first_weight(factor)];
    for (std::size_t i = 1; i < uses.size(); ++i) uses[i] = uses[i] == 0 ? uses[i - 1] : uses[i];
    IterationReport report{.objective = NAN};
    for (double largest = 0;
         report.iterations < options.max_iterations &&
         (report.iterations == 0 || detail::goes_on(options.progress, report.iterations, largest));) {
      parallel_for(all.size(), options.threads, [&](std::size_t chain, std::size_t end) {
        for (; chain < end; ++chain) all[chain].sweep(layout, point);
      });
      std::vector<double> counts(weights.size() + 1);
      for (const Chain& chain : all) {
        for (const std::size_t entry : chain.entries) ++counts[entry];
        ++counts.back();
      }
      data.sum_over_shards(counts);
      const auto step = static_cast<double>(++report.iterations);
      const double averaged = std::max(1.0, step - std::floor(static_cast<double>(options.max_iterations) / 2));
      largest = 0;
      for (std::size_t i = 0; i < point.size(); ++i) {
        const double rate = learning_rate / std::sqrt(1 + step / 100) / uses[i];
        const double slope = moments[i] - counts[i] / counts.back();
        const double moved = (point[i] + rate * slope) / (1 + rate * options.l2);
        point[i] = moved - std::clamp(moved, -rate * options.l1, rate * options.l1);
        weights[i] += (point[i] - weights[i]) / averaged;
        largest = std::max(largest, std::abs(slope));
      }
    }
    return report;
  }

 private:
  struct Chain {
    std::vector<State> states;
    RandomStream random;
    std::vector<std::size_t> entries{};
    std::vector<double> probabilities{};

    template <typename Layout>
    void sweep(const Layout& layout, std::span<const double> weights) {
      for (Index variable = 0; variable < states.size(); ++variable) {
        layout.conditional(variable, states[variable], entries, weights, probabilities);
        const State drawn = approximate::pick_state<dynamic>(probabilities.data(),
                                                             to_index(probabilities.size()), random.uniform());
        layout.move(variable, std::exchange(states[variable], drawn), drawn, entries);
      }
    }
  };

  /// At rows of the data, which are possible.
  template <typename Layout>
  std::vector<Chain> start_chains(const Layout& layout, const Dataset& data, std::uint64_t seed) const {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < data.size(); ++row) {
      if (data.weight(row) > 0) rows.push_back(row);
    }
    std::vector<Chain> all;
    for (std::size_t chain = 0; chain < chains && !rows.empty(); ++chain) {
      RandomStream random = RandomStream{seed}.substream(chain);
      const Evidence start = data[rows[random() % rows.size()]];
      all.push_back({{start.states().begin(), start.states().end()}, random});
      layout.find_entries(all.back().states, all.back().entries);
    }
    return all;
  }
};

/// The model with its factors fitted to data, as tables of energies, starting from their present values. Shared
/// functions stay shared, and zeros stay. Columns are matched by name and label.
template <GrowingModel Model, LogLinearMethod Method = ExactLikelihood<>>
requires Model::holds_tables [[nodiscard]] Model fit(const Model& model, const Dataset& rows,
                                                     const Method& method = {},
                                                     const LogLinearOptions& options = {}) {
  options.check();
  const Dataset data = rows.matched_to(model);
  if (!(data.total_weight() > 0))
    detail::fail<InvalidArgument>({"an undirected model cannot be fitted to no rows"});
  const learning::LogLinearLayout<> layout{model};
  std::vector<double> weights = layout.start;
  const IterationReport report = method.fit(layout, data, options, weights);
  if (options.report != nullptr) *options.report = report;
  return layout.template model<Model>(weights);
}

}  // namespace sepset
