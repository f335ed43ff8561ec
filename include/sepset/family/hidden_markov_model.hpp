#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sepset/family/categorical_emission.hpp"
#include "sepset/family/chain/best_paths.hpp"
#include "sepset/family/chain/posterior.hpp"
#include "sepset/model/bayesian_network.hpp"

namespace sepset {

namespace sequence {

/// The potentials of checked observations. They refer to all the arguments.
template <Emission E, std::floating_point T>
[[nodiscard]] Steps steps_of(const E& emission, const typename E::Data& data, BlockBuffer<T>& buffer) {
  if constexpr (std::same_as<E, BasicCategoricalEmission<T>>) {
    return emission.steps(data);
  } else {
    const auto energies = [&](std::size_t first, std::size_t count, T* rows) {
      const EmissionBlock logs = buffer.log_densities(emission, data, first, count);
      const Index states = emission.state_count();
      const std::size_t width = kernel::padded_states(states);
      if (states < width) std::fill_n(rows, count * width, HUGE_VAL);
      for (State state = 0; state < states; ++state)
        kernel::CaseRows<T>::negate(logs[state], kernel::padded_length(count));
      kernel::transpose(rows, width, logs.values, logs.stride, states, count);
    };
    return {emission.check(data), energies};
  }
}

}  // namespace sequence

/// A Markov chain of hidden states, each of which emits an observation. A step of a query costs states^2.
/// Queries throw `InvalidArgument` for observations that do not fit the emission.
template <Emission E, std::same_as<double> T = double>
class HiddenMarkovModel {
  using Distributions = sequence::Distributions<T>;

 public:
  /// A sequence of observations.
  using Data = typename E::Data;

  /// Row i of `transitions` is the distribution of the state after i. Throws `InvalidModel` for a wrong shape,
  /// or a row that does not sum to one.
  HiddenMarkovModel(const RealVector<T>& start, const RealMatrix<T>& transitions, E emission)
      : emission_(std::move(emission)),
        start_(start, "the start probabilities"),
        transitions_(transitions, "the transitions"),
        links_(linked()) {}

  /// A uniform start and uniform transitions.
  explicit HiddenMarkovModel(E emission)
      : emission_(std::move(emission)),
        start_(Distributions::uniform(1, state_count(), "the start probabilities")),
        transitions_(Distributions::uniform(state_count(), state_count(), "the transitions")),
        links_(linked()) {}

  /// The number of hidden states.
  [[nodiscard]] Index state_count() const noexcept { return emission_.state_count(); }
  /// The distribution of the first state.
  [[nodiscard]] RealVector<T> start() const { return start_.vector(); }
  /// Row i is the distribution of the state after i.
  [[nodiscard]] RealMatrix<T> transitions() const { return transitions_.matrix(); }
  /// The distribution of an observation in each state.
  [[nodiscard]] const E& emission() const noexcept { return emission_; }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const {
    return start_.parameter_count() + transitions_.parameter_count() + emission_.parameter_count();
  }

  /// log P(observations), in constant memory; -inf if they are impossible.
  [[nodiscard]] T log_likelihood(const Data& observations) const {
    sequence::BlockBuffer<T> buffer;
    return sequence::ForwardBackward<T>{}.log_total(links_,
                                                    sequence::steps_of(emission_, observations, buffer));
  }

  /// Each step's state given all observations.
  [[nodiscard]] SequencePosterior<T, true> smooth(const Data& observations) const {
    sequence::BlockBuffer<T> buffer;
    return {links_, sequence::steps_of(emission_, observations, buffer)};
  }

  /// The `count` most probable paths, or all that are possible, in order. Throws `ImpossibleEvidence`.
  [[nodiscard]] std::vector<StatePath> n_best(const Data& observations, std::size_t count) const {
    sequence::BlockBuffer<T> buffer;
    return sequence::BestPaths<T>{links_, sequence::steps_of(emission_, observations, buffer), count}.paths();
  }
  /// The most probable path. Throws `ImpossibleEvidence`.
  [[nodiscard]] StatePath viterbi(const Data& observations) const {
    return std::move(n_best(observations, 1).front());
  }

  /// One sequence of states and observations.
  [[nodiscard]] HiddenSample<Data> sample(std::size_t steps,
                                          std::uint64_t seed = 0) const requires SampledEmission<E> {
    RandomStream random{seed};
    std::vector<State> states(steps);
    for (std::size_t step = 0; step < steps; ++step)
      states[step] = step == 0 ? start_.draw(0, random) : transitions_.draw(states[step - 1], random);
    Data observations = emission_.sample(states, random);
    return {std::move(states), std::move(observations)};
  }

  /// A network over "state0", "symbol0", "state1", "symbol1", ...
  template <DirectedModel Network = BayesianNetwork<>>
  [[nodiscard]] Network unrolled(
      std::size_t steps) const requires std::same_as<E, BasicCategoricalEmission<T>> {
    const Distributions emitted{emission_.probabilities(), "the emissions"};
    Network net;
    for (std::size_t step = 0; step < steps; ++step) {
      const Variable<> state = net.add_variable(detail::text({"state", step}), state_count());
      const Variable<> symbol = net.add_variable(detail::text({"symbol", step}), emitted.columns());
      step == 0 ? net.set_cpt(state, start_.values())
                : net.set_cpt(state | net.variables()[state.index() - 2], transitions_.values());
      net.set_cpt(symbol | state, emitted.values());
    }
    return net;
  }

  /// For filters and learners.
  [[nodiscard]] const sequence::Links<T>& links() const noexcept { return links_; }

  /// For EM: from the counts of first states, those of transitions by rows, and the emission's statistics.
  void maximise(std::span<const T> sums) requires LearnableEmission<E> {
    start_.estimate(sums.data());
    transitions_.estimate(&sums[start_.size()]);
    emission_.maximise(sums.subspan(start_.size() + transitions_.size()));
    links_ = linked();
  }

  /// For EM. Zeros stay.
  void randomise(std::span<const Data> sequences, RandomStream& random) requires LearnableEmission<E> {
    start_.randomise(random, 0);
    transitions_.randomise(random, 2);
    emission_.randomise(sequences, random);
    links_ = linked();
  }

 private:
  [[nodiscard]] sequence::Links<T> linked() const {
    const Index states = state_count();
    if (start_.columns() != states || transitions_.rows() != states || transitions_.columns() != states)
      detail::fail<InvalidModel>({"the emission has ", states, " states, but there are ", start_.columns(),
                                  " start probabilities and ", transitions_.rows(), " by ",
                                  transitions_.columns(), " transitions"});
    return {states, [&](State state) { return -std::log(start_(0, state)); },
            [&](State from, State to) { return -std::log(transitions_(from, to)); }};
  }

  E emission_;
  Distributions start_;
  Distributions transitions_;
  sequence::Links<T> links_;
};

/// The emission alone decides the type.
template <std::convertible_to<RealVector<>> Start, std::convertible_to<RealMatrix<>> Transitions, Emission E>
HiddenMarkovModel(Start, Transitions, E) -> HiddenMarkovModel<E>;

}  // namespace sepset
