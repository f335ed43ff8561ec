#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "sepset/core/progress.hpp"
#include "sepset/family/emission/distributions.hpp"

namespace sepset {

/// Each state emits one of the symbols 0, 1, .... A missing one is `unobserved`.
template <std::same_as<double> T = double>
class BasicCategoricalEmission {
 public:
  /// A symbol for each observation.
  using Data = std::vector<State>;

  /// A row for each state and a column for each symbol. Throws `InvalidModel` unless the rows sum to one.
  explicit BasicCategoricalEmission(const RealMatrix<T>& probabilities)
      : BasicCategoricalEmission(sequence::Distributions<T>{probabilities, "the emissions"}) {}

  /// A shape for learning.
  [[nodiscard]] static BasicCategoricalEmission uniform(Index states, Index symbols) {
    return BasicCategoricalEmission{sequence::Distributions<T>::uniform(states, symbols, "the emissions")};
  }

  /// The number of hidden states.
  [[nodiscard]] Index state_count() const noexcept { return table_.rows(); }
  /// The number of symbols that can be emitted.
  [[nodiscard]] Index symbol_count() const noexcept { return table_.columns(); }
  /// The number of free parameters.
  [[nodiscard]] std::size_t parameter_count() const noexcept { return table_.parameter_count(); }
  /// P(symbol | state), with a row for each state.
  [[nodiscard]] RealMatrix<T> probabilities() const { return table_.matrix(); }

  /// Throws `InvalidArgument` for a symbol out of range.
  std::size_t check(const Data& symbols) const {
    const Index count = symbol_count();
    for (const State& symbol : symbols) {
      if (static_cast<State>(symbol + 1) > count)  // `unobserved` wraps to zero.
        detail::fail<InvalidArgument>({"observation ", &symbol - symbols.data(), " is the symbol ", symbol,
                                       ", but there are only ", count});
    }
    return symbols.size();
  }

  /// See `Emission`.
  void log_densities(const Data& symbols, const EmissionBlock& block) const {
    for (State state = 0; state < state_count(); ++state) std::fill_n(block[state], block.count, 0);
    add_log_densities(symbols.data(), block);
  }

  /// For cells of any unsigned type, whose largest value is missing.
  template <std::unsigned_integral Cell>
  void add_log_densities(const Cell* symbols, const EmissionBlock& block) const {
    const Index last = symbol_count();
    const std::size_t width = kernel::padded_states(state_count());
    for (State state = 0; state < state_count(); ++state) {
      T* const row = block[state];
      for (std::size_t i = 0; i < block.count; ++i)
        row[i] -= energies_[std::min<State>(symbols[block.first + i], last) * width + state];
    }
  }

  /// For chains: the rows are looked up, not computed.
  [[nodiscard]] sequence::Steps steps(const Data& symbols) const {
    const auto from = [&](const kernel::Rows<T>& table) {
      return [this, &symbols, &table](std::size_t first, std::size_t count, T* rows) {
        const kernel::ChainShape shape{state_count(), kernel::padded_states(state_count()), count};
        kernel::with_steps(shape.width, [&](auto loops) {
          loops.gather(shape, table.data(), symbols.data() + first, symbol_count(), rows);
        });
      };
    };
    return {check(symbols), from(energies_), from(weights_)};
  }

  /// See `SampledEmission`.
  [[nodiscard]] Data sample(std::span<const State> states, RandomStream& random) const {
    Data symbols(states.size());
    for (std::size_t i = 0; i < states.size(); ++i) symbols[i] = table_.draw(states[i], random);
    return symbols;
  }

  /// See `LearnableEmission`.
  [[nodiscard]] std::size_t statistic_count() const noexcept { return table_.size(); }

  /// See `LearnableEmission`.
  void accumulate(const Data& symbols, const EmissionBlock& weights, std::span<T> sums) const {
    add_counts(symbols.data(), weights, sums.data());
  }

  /// `accumulate` for cells of any unsigned type, whose largest value is missing.
  template <std::unsigned_integral Cell>
  void add_counts(const Cell* symbols, const EmissionBlock& weights, T* sums) const {
    const std::size_t count = symbol_count();
    const Index states = state_count();
    for (std::size_t i = 0; i < weights.count; ++i) {
      const Cell symbol = symbols[weights.first + i];
      if (symbol >= count) continue;
      for (State state = 0; state < states; ++state) sums[state * count + symbol] += weights[state][i];
    }
  }

  /// Zeros stay.
  void maximise(std::span<const T> sums) {
    table_.estimate(sums.data(), prior_);
    tabulate();
  }

  /// See `LearnableEmission`.
  void randomise(std::span<const Data> /*data*/, RandomStream& random) {
    table_.randomise(random, 10);
    tabulate();
  }

  /// The same emission, to each of whose counts learning adds this, so that unseen symbols stay possible.
  [[nodiscard]] BasicCategoricalEmission with_prior(T count) const {
    detail::require_option(count >= 0 && count < HUGE_VAL, "prior", "finite and not negative", count);
    BasicCategoricalEmission copy = *this;
    copy.prior_ = count;
    return copy;
  }

 private:
  explicit BasicCategoricalEmission(sequence::Distributions<T> table) : table_(std::move(table)) { tabulate(); }

  void tabulate() {
    const std::size_t width = kernel::padded_states(state_count());
    energies_.assign((symbol_count() + 1) * width, HUGE_VAL);
    weights_.assign(energies_.size(), 0);
    for (State symbol = 0; symbol <= symbol_count(); ++symbol) {
      for (State state = 0; state < state_count(); ++state) {
        const T probability = symbol < symbol_count() ? table_(state, symbol) : 1;
        energies_[symbol * width + state] = -std::log(probability);
        weights_[symbol * width + state] = kernel::raised(probability, probability > 0, kernel::least_emission);
      }
    }
  }

  sequence::Distributions<T> table_;
  T prior_ = 0;
  kernel::Rows<T> energies_, weights_;  // A padded row for each symbol, and a last one for `unobserved`.
};
/// A categorical emission in `double`.
using CategoricalEmission = BasicCategoricalEmission<>;

}  // namespace sepset
