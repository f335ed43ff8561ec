#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "sepset/family/emission/em.hpp"
#include "sepset/family/hidden_markov_model.hpp"

namespace sepset {

namespace sequence {

/// Adds the statistics that `HiddenMarkovModel::maximise` takes, and then the log-likelihood.
template <LearnableEmission E, std::floating_point T>
void expect_sequences(const HiddenMarkovModel<E, T>& model, std::span<const typename E::Data> sequences,
                      std::size_t index, std::size_t end, std::span<T> sums) {
  const Links<T>& links = model.links();
  const std::span<T> emitted =
      sums.first(sums.size() - 1).subspan(links.states * (links.states + std::size_t{1}));
  ForwardBackward<T> passes;
  BlockBuffer<T> buffer;
  const typename ForwardBackward<T>::Reader add = [&](std::size_t first, std::size_t count, const T* rows) {
    const EmissionBlock weights = buffer.block(links.states, first, count);
    for (State state = 0; state < links.states && first == 0; ++state) sums[state] += rows[state];
    kernel::transpose(weights.values, weights.stride, rows, links.width, count, links.states);
    model.emission().accumulate(sequences[index], weights, emitted);
  };
  for (; index < end; ++index) {
    sums.back() += passes.smooth(links, steps_of(model.emission(), sequences[index], buffer), add,
                                 {.counts_transitions = true});
    if (sums.back() == -HUGE_VAL)
      detail::fail<ImpossibleEvidence>({"sequence ", index, " has probability zero under the model"});
  }
  passes.add_transitions(links, &sums[links.states]);
}

template <LearnableEmission E>
[[nodiscard]] HiddenMarkovModel<E> baum_welch(const HiddenMarkovModel<E>& start, bool starts_at_random,
                                              std::span<const typename E::Data> sequences,
                                              const HiddenStateOptions& options) {
  std::vector<std::size_t> lengths;
  std::size_t total = 0;
  for (const auto& observations : sequences) {
    try {
      total += lengths.emplace_back(start.emission().check(observations));
    } catch (const InvalidArgument& error) {
      detail::fail<InvalidArgument>({"sequence ", lengths.size(), ": ", error.what()});
    }
  }
  PartialSums<> parts{lengths, part_count(total)};
  const std::size_t states = start.state_count();
  const auto expect = [&](const HiddenMarkovModel<E>& model) {
    return parts.sum(states * (states + 1) + model.emission().statistic_count() + 1, options.threads,
                     [&](std::size_t begin, std::size_t end, std::span<double> sums) {
                       expect_sequences(model, sequences, begin, end, sums);
                     });
  };
  return run_em(start, starts_at_random, sequences, static_cast<double>(total), options, expect,
                [&](const HiddenMarkovModel<E>& model) { return has_twins(model.emission(), sequences); });
}

}  // namespace sequence

/// Baum-Welch from the model's present parameters. Zeros stay, in restarts too, so a left-to-right model stays
/// one. Threads share out whole sequences. Throws `ImpossibleEvidence` if the model rules one out.
template <LearnableEmission E>
[[nodiscard]] HiddenMarkovModel<E> fit(const HiddenMarkovModel<E>& start,
                                       const std::vector<typename E::Data>& sequences,
                                       const HiddenStateOptions& options = {}) {
  return sequence::baum_welch(start, false, sequences, options);
}

/// Baum-Welch from a random start, with an emission of this shape.
template <LearnableEmission E>
[[nodiscard]] HiddenMarkovModel<E> learn_hmm(const E& shape, const std::vector<typename E::Data>& sequences,
                                             const HiddenStateOptions& options = {}) {
  return sequence::baum_welch(HiddenMarkovModel<E>{shape}, true, sequences, options);
}
/// The same on one sequence.
template <LearnableEmission E, std::same_as<typename E::Data> Sequence>
[[nodiscard]] HiddenMarkovModel<E> learn_hmm(const E& shape, const Sequence& sequence,
                                             const HiddenStateOptions& options = {}) {
  return learn_hmm(shape, std::vector<Sequence>{sequence}, options);
}

}  // namespace sepset
