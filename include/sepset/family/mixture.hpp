#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "sepset/family/column_emission.hpp"
#include "sepset/family/emission/em.hpp"
#include "sepset/family/gaussian_emission.hpp"
#include "sepset/family/mixture_emission.hpp"

namespace sepset {

/// Independent observations, each from one hidden component. The rows of a `Dataset` count by their weights.
template <Emission E, std::same_as<double> T = double>
class Mixture {
 public:
  /// Any number of observations.
  using Data = typename E::Data;

  /// Throws `InvalidModel` unless the weights sum to one, and there is one for each component.
  Mixture(const RealVector<T>& weights, E components)
      : mixed_(sequence::Distributions<T>{weights, "the mixture weights"}, std::move(components)) {}
  /// Equal weights.
  explicit Mixture(const E& components) : mixed_(1, components) {}

  /// The number of its emission's states.
  [[nodiscard]] Index component_count() const noexcept { return mixed_.distributions().columns(); }
  /// The probability of each component.
  [[nodiscard]] RealVector<T> weights() const { return mixed_.distributions().vector(); }
  /// The emission, with a state for each component.
  [[nodiscard]] const E& components() const noexcept { return mixed_.components(); }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const { return mixed_.parameter_count(); }

  /// log p(x) for each observation; -inf for an impossible one.
  [[nodiscard]] RealVector<T> log_densities(const Data& data) const {
    const std::size_t size = mixed_.check(data);
    RealVector<T> all(static_cast<Eigen::Index>(size));
    scan(data, 0, size, [&](const EmissionBlock& logs, const EmissionBlock& /*shares*/) {
      std::copy_n(logs[0], logs.count, all.data() + logs.first);
    });
    return all;
  }

  /// The sum of the log densities.
  [[nodiscard]] T log_likelihood(const Data& data) const {
    const RealVector<T> logs = log_densities(data);
    T sum = 0;
    for (std::size_t row = 0; row < static_cast<std::size_t>(logs.size()); ++row)
      sum += weight_of(data, row) > 0 ? weight_of(data, row) * logs.data()[row] : 0;
    sum_over_shards(data, {&sum, 1});
    return sum;
  }

  /// log-likelihood - parameters log(observations) / 2. As with `Bic`, higher is better; scikit-learn's is -2
  /// times this. Throws `InvalidArgument` for no observations.
  [[nodiscard]] T bic(const Data& data) const {
    const T total = total_weight(data);
    if (!(total > 0)) detail::fail<InvalidArgument>({"BIC needs at least one observation"});
    return log_likelihood(data) - static_cast<T>(parameter_count()) * std::log(total) / 2;
  }

  /// P(component | x), with a row for each observation. Throws `ImpossibleEvidence`.
  [[nodiscard]] RealMatrix<T> responsibilities(const Data& data) const {
    const std::size_t size = mixed_.check(data);
    RealMatrix<T> all(static_cast<Eigen::Index>(size), Eigen::Index{component_count()});
    scan(data, 0, size, [&](const EmissionBlock& logs, const EmissionBlock& shares) {
      for (std::size_t i = 0; i < logs.count; ++i) require_possible(logs, i);
      for (State component = 0; component < component_count(); ++component)
        std::copy_n(shares[component], logs.count, all.data() + component * size + logs.first);
    });
    return all;
  }

  /// Each observation's most probable component; the first of several. Throws `ImpossibleEvidence`.
  [[nodiscard]] std::vector<State> classify(const Data& data) const {
    std::vector<State> best(mixed_.check(data));
    scan(data, 0, best.size(), [&](const EmissionBlock& logs, const EmissionBlock& shares) {
      for (std::size_t i = 0; i < logs.count; ++i) {
        require_possible(logs, i);
        State& own = best[logs.first + i];
        for (State other = 1; other < component_count(); ++other)
          own = shares[other][i] > shares[own][i] ? other : own;
      }
    });
    return best;
  }

  /// Independent observations, and the component of each.
  [[nodiscard]] HiddenSample<Data> sample(std::size_t count,
                                          std::uint64_t seed = 0) const requires SampledEmission<E> {
    RandomStream random{seed};
    std::vector<State> chosen = mixed_.choose(std::vector<State>(count), random);
    Data observations = components().sample(chosen, random);
    return {std::move(chosen), std::move(observations)};
  }

  /// For `fit` and `learn_mixture`.
  [[nodiscard]] Mixture fitted(const Data& data, const HiddenStateOptions& options,
                               bool starts_at_random) const requires LearnableEmission<E> {
    const std::size_t size = mixed_.check(data);
    const std::vector<std::size_t> blocks((size + sequence::block_steps - 1) / sequence::block_steps, 1);
    sequence::PartialSums<T> parts{blocks, sequence::part_count(size)};
    const auto expect = [&](const MixtureEmission<E>& mixed) {
      const auto add = [&, model = Mixture{mixed}](std::size_t begin, std::size_t end, std::span<T> sums) {
        model.expect(data, begin * sequence::block_steps, std::min(size, end * sequence::block_steps), sums);
      };
      const std::span<T> sums = parts.sum(mixed.statistic_count() + 1, options.threads, std::cref(add));
      sum_over_shards(data, sums);
      return sums;
    };
    const auto has_twins = [&](const MixtureEmission<E>& mixed) {
      T differences = sequence::has_twins(mixed.components(), std::span{&data, 1}) ? 0 : 1;
      sum_over_shards(data, {&differences, 1});
      return differences == 0;
    };
    return Mixture{sequence::run_em(mixed_, starts_at_random, std::span{&data, 1}, total_weight(data), options,
                                    expect, has_twins)};
  }

 private:
  static constexpr bool has_weights = std::same_as<Data, Dataset>;

  explicit Mixture(MixtureEmission<E> mixed) : mixed_(std::move(mixed)) {}

  static T weight_of(const Data& data, std::size_t row) noexcept {
    if constexpr (has_weights) return data.weight(row);
    return 1;
  }
  [[nodiscard]] T total_weight(const Data& data) const {
    if constexpr (has_weights) return data.total_weight();
    return static_cast<T>(mixed_.check(data));
  }
  static void sum_over_shards(const Data& data, std::span<T> sums) {
    if constexpr (has_weights) data.sum_over_shards(sums);
  }

  static void require_possible(const EmissionBlock& logs, std::size_t i) {
    if (logs[0][i] == -HUGE_VAL)
      detail::fail<ImpossibleEvidence>({"observation ", logs.first + i, " has probability zero"});
  }

  /// Calls `visit(log densities, responsibilities)` for each block.
  template <typename Visit>
  void scan(const Data& data, std::size_t first, std::size_t end, const Visit& visit) const {
    sequence::BlockBuffer<T> totals;
    sequence::BlockBuffer<T> buffer;
    for (; first < end; first += sequence::block_steps) {
      const EmissionBlock logs = totals.block(1, first, std::min(sequence::block_steps, end - first));
      visit(logs, mixed_.shares(data, logs, buffer));
    }
  }

  void expect(const Data& data, std::size_t first, std::size_t end, std::span<T> sums) const {
    scan(data, first, end, [&](const EmissionBlock& row, const EmissionBlock& shares) {
      T total = 0;
      for (std::size_t i = 0; i < row.count; ++i) {
        const T weight = weight_of(data, row.first + i);
        if (weight > 0) require_possible(row, i);
        if (weight > 0) total += weight * row[0][i];
        row[0][i] = weight;
      }
      sums.back() += total;
      mixed_.add_shares(data, shares, row, sums.first(sums.size() - 1));
    });
  }

  MixtureEmission<E> mixed_;  // Of one state.
};

/// The emission alone decides the type.
template <std::convertible_to<RealVector<>> Weights, Emission E>
Mixture(Weights, E) -> Mixture<E>;

/// A mixture of Gaussians, over the rows of a matrix.
using GaussianMixture = Mixture<GaussianEmission>;
/// A mixture of independent discrete columns, over the rows of a `Dataset`.
using LatentClassModel = Mixture<ColumnEmission>;

/// EM from the mixture's present parameters. Throws `ImpossibleEvidence` if they rule an observation out.
template <LearnableEmission E>
[[nodiscard]] Mixture<E> fit(const Mixture<E>& start, const typename E::Data& data,
                             const HiddenStateOptions& options = {}) {
  return start.fitted(data, options, false);
}

/// EM from a random start, with components of this shape.
template <LearnableEmission E>
[[nodiscard]] Mixture<E> learn_mixture(const E& shape, const typename E::Data& data,
                                       const HiddenStateOptions& options = {}) {
  return Mixture<E>{shape}.fitted(data, options, true);
}

}  // namespace sepset
