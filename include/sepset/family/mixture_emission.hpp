#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "sepset/family/emission/distributions.hpp"

namespace sepset {

/// Each state emits from its own mixture. With M components each, those of state s are the states
/// s M, ..., s M + M - 1 of one emission.
template <Emission E, std::same_as<double> T = double>
class MixtureEmission {
  using Loops = kernel::CaseRows<T>;

 public:
  /// That of the components.
  using Data = typename E::Data;

  /// The weights have a row for each state. Throws `InvalidModel` unless there is one for each component.
  MixtureEmission(const RealMatrix<T>& weights, E components)
      : MixtureEmission(sequence::Distributions<T>{weights, "the mixture weights"}, std::move(components)) {}

  /// Equal weights.
  MixtureEmission(Index states, const E& components)
      : MixtureEmission(
            sequence::Distributions<T>::uniform(
                states, to_index(components.state_count()) / std::max<Index>(states, 1), "the mixture weights"),
            components) {}

  /// For mixtures.
  MixtureEmission(sequence::Distributions<T> weights, E components)
      : weights_(std::move(weights)), log_weights_(weights_.logs()), components_(std::move(components)) {
    if (weights_.size() != components_.state_count())
      detail::fail<InvalidModel>(
          {"there are ", weights_.size(), " mixture weights for ", components_.state_count(), " components"});
  }

  /// The number of hidden states.
  [[nodiscard]] Index state_count() const noexcept { return weights_.rows(); }
  /// P(component | state), with a row for each state.
  [[nodiscard]] RealMatrix<T> weights() const { return weights_.matrix(); }
  /// For mixtures: the weights as they are stored.
  [[nodiscard]] const sequence::Distributions<T>& distributions() const noexcept { return weights_; }
  /// Those of all states.
  [[nodiscard]] const E& components() const noexcept { return components_; }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const {
    return weights_.parameter_count() + components_.parameter_count();
  }
  /// See `Emission`.
  std::size_t check(const Data& data) const { return components_.check(data); }

  /// Writes the states' log densities, and returns each component's share of its state's.
  EmissionBlock shares(const Data& data, const EmissionBlock& logs, sequence::BlockBuffer<T>& buffer) const {
    const EmissionBlock all = buffer.log_densities(components_, data, logs.first, logs.count);
    const std::size_t each = weights_.columns();
    const std::size_t length = kernel::padded_length(logs.count);
    for (State state = 0; state < state_count(); ++state) {
      Loops::softmax(all[state * each], &log_weights_[state * each], each, all.stride, length, logs[state]);
      std::fill(logs[state] + logs.count, logs[state] + length, 0);
    }
    return all;
  }

  /// See `Emission`.
  void log_densities(const Data& data, const EmissionBlock& block) const {
    sequence::BlockBuffer<T> buffer;
    shares(data, block, buffer);
  }

  /// A component for each of the states.
  [[nodiscard]] std::vector<State> choose(std::span<const State> states, RandomStream& random) const {
    std::vector<State> chosen(states.begin(), states.end());
    for (State& state : chosen) state = state * weights_.columns() + weights_.draw(state, random);
    return chosen;
  }

  /// See `SampledEmission`.
  [[nodiscard]] Data sample(std::span<const State> states,
                            RandomStream& random) const requires SampledEmission<E> {
    return components_.sample(choose(states, random), random);
  }

  /// See `LearnableEmission`.
  [[nodiscard]] std::size_t statistic_count() const requires LearnableEmission<E> {
    return weights_.size() + components_.statistic_count();
  }

  /// See `LearnableEmission`.
  void accumulate(const Data& data, const EmissionBlock& weights, std::span<T> sums) const {
    sequence::BlockBuffer<T> logs;
    sequence::BlockBuffer<T> buffer;
    add_shares(data, shares(data, logs.block(state_count(), weights.first, weights.count), buffer), weights,
               sums);
  }

  /// The same, given the result of `shares`, which it overwrites.
  void add_shares(const Data& data, const EmissionBlock& all, const EmissionBlock& weights,
                  std::span<T> sums) const {
    const std::size_t length = kernel::padded_length(weights.count);
    for (std::size_t component = 0; component < weights_.size(); ++component) {
      Loops::multiply(all[component], all[component], weights[component / weights_.columns()], length);
      sums[component] += Loops::sum(all[component], length);
    }
    components_.accumulate(data, all, sums.subspan(weights_.size()));
  }

  /// See `LearnableEmission`.
  void maximise(std::span<const T> sums) {
    weights_.estimate(sums.data());
    log_weights_ = weights_.logs();
    components_.maximise(sums.subspan(weights_.size()));
  }

  /// See `LearnableEmission`.
  void randomise(std::span<const Data> data, RandomStream& random) {
    weights_.randomise(random, 0);
    log_weights_ = weights_.logs();
    components_.randomise(data, random);
  }

 private:
  sequence::Distributions<T> weights_;
  std::vector<T> log_weights_;
  E components_;
};

/// The components alone decide the type.
template <typename Weights, Emission E>
requires std::integral<Weights> || std::convertible_to<Weights, RealMatrix<>> MixtureEmission(Weights, E)
->MixtureEmission<E>;

}  // namespace sepset
