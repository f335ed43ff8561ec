#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>

#include "sepset/core/random.hpp"
#include "sepset/family/chain/links.hpp"

// What a hidden state shows. Hidden Markov models and mixtures take the same emissions.
namespace sepset {

/// A number for each state and each of the observations `first`, ..., `first + count - 1`.
struct EmissionBlock {
  std::size_t first;   ///< The first observation.
  std::size_t count;   ///< The number of observations.
  std::size_t stride;  ///< At least `count`, rounded up to a multiple of 8.
  double* values;      ///< A row for each state.

  /// `block[state][i]` belongs to observation `first + i`.
  [[nodiscard]] double* operator[](std::size_t state) const noexcept { return values + state * stride; }
};

/// A distribution of observations for each state. `Data` holds any number of observations; `check` returns how
/// many, or throws. `log_densities` fills the block, with zeros for a missing observation.
template <typename E>
concept Emission = std::copyable<E> &&
    requires(const E& emission, const typename E::Data& data, const EmissionBlock& block) {
  { emission.state_count() } -> std::convertible_to<Index>;
  { emission.check(data) } -> std::convertible_to<std::size_t>;
  emission.log_densities(data, block);
};

/// `sample` draws an observation for each of the states.
template <typename E>
concept SampledEmission = Emission<E> &&
    requires(const E& emission, std::span<const State> states, RandomStream& random) {
  { emission.sample(states, random) } -> std::same_as<typename E::Data>;
};

/// For EM. `accumulate` adds the statistics of observations, weighted by the block, to `statistic_count()`
/// sums; `maximise` takes its parameters from their totals; `randomise` chooses a start for these data.
template <typename E>
concept LearnableEmission = Emission<E> &&
    requires(E& emission, const E& fixed, const typename E::Data& data, const EmissionBlock& weights,
             std::span<double> sums, std::span<const typename E::Data> all, RandomStream& random) {
  { fixed.statistic_count() } -> std::convertible_to<std::size_t>;
  fixed.accumulate(data, weights, sums);
  emission.maximise(std::span<const double>{sums});
  emission.randomise(all, random);
};

/// Drawn states, and the observation that each emitted.
template <typename Data>
requires std::movable<Data>
struct HiddenSample {
  std::vector<State> states;  ///< One for each observation.
  Data observations;          ///< As the model's queries take them.
};

namespace sequence {

/// A state with less expected weight is empty, and keeps its parameters.
inline constexpr double negligible_count = 1e-20;

/// Storage for blocks.
template <std::floating_point T = double>
class BlockBuffer {
 public:
  /// Its padding is zero.
  EmissionBlock block(std::size_t states, std::size_t first, std::size_t count) {
    // Rows that are a power of two apart would evict each other.
    const std::size_t length = kernel::padded_length(count);
    const std::size_t stride = length | kernel::max_pack;
    if (values_.size() < states * stride) values_.resize(states * stride);
    const EmissionBlock made{first, count, stride, values_.data()};
    for (std::size_t state = 0; state < states && count < length; ++state)
      std::fill(made[state] + count, made[state] + length, 0);
    return made;
  }

  /// Throws `InvalidArgument` for a density that is NaN or infinite.
  template <Emission E>
  EmissionBlock log_densities(const E& emission, const typename E::Data& data, std::size_t first,
                              std::size_t count) {
    const Index states = emission.state_count();
    const EmissionBlock logs = block(states, first, count);
    emission.log_densities(data, logs);
    for (State state = 0; state < states; ++state) check(logs, state);
    return logs;
  }

 private:
  static void check(const EmissionBlock& logs, State state) {
    const T* const row = logs[state];
    if (kernel::CaseRows<T>::sum(row, kernel::padded_length(logs.count)) < HUGE_VAL) return;
    for (std::size_t i = 0; i < logs.count; ++i) {
      if (!(row[i] < HUGE_VAL))
        detail::fail<InvalidArgument>(
            {"observation ", logs.first + i, " has the log density ", row[i], " in state ", state});
    }
  }

  kernel::Rows<T> values_;
};

}  // namespace sequence
}  // namespace sepset
