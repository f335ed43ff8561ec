#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/family/boltzmann/units.hpp"

namespace sepset {

/// P(s) is proportional to exp(s'Ws / 2 + b's), over units that are 0 or 1. The first ones are visible.
template <kernel::PackedReal T = double>
class BoltzmannMachine : public boltzmann::Units<T> {
  using Base = boltzmann::Units<T>;

 public:
  /// With small random weights.
  BoltzmannMachine(Index visible, Index hidden, std::uint64_t seed = 0)
      : BoltzmannMachine(Base::random_weights(visible + hidden, visible + hidden, true, seed),
                         Base::Vector::Zero(visible + hidden), visible) {}

  /// Throws `InvalidModel` unless W is finite and symmetric, with a zero diagonal.
  BoltzmannMachine(typename Base::Matrix weights, typename Base::Vector biases, Eigen::Index visible)
      : Base(std::move(weights), std::move(biases), visible) {
    dense::require_finite<InvalidModel>(this->weights(), "weights", this->size(), this->size());
    for (Eigen::Index j = 0; j < this->size(); ++j) {
      for (Eigen::Index i = 0; i <= j; ++i) {
        if (this->weights()(i, j) != (i == j ? 0 : this->weights()(j, i)))
          detail::fail<InvalidModel>(
              {"the weights must be symmetric with a zero diagonal, but are not at row ", i, ", column ", j});
      }
    }
  }

  /// For learners: draws the hidden units of a state, given its visible ones.
  void infer_hidden(T* state, std::size_t sweeps, RandomStream& random) const noexcept {
    std::fill(state + this->visible_count(), state + this->size(), T{0.5});
    for (std::size_t i = 0; i < sweeps; ++i) sweep_from(this->visible_count(), state, random);
  }
  /// For learners: a Gibbs step on each unit.
  void sweep(T* state, RandomStream& random) const noexcept { sweep_from(0, state, random); }

 private:
  void sweep_from(Eigen::Index first, T* state, RandomStream& random) const noexcept {
    for (Eigen::Index unit = first; unit < this->size(); ++unit) {
      const T input =
          this->biases()(unit) + kernel::DenseLoops<T>::dot(&this->weights()(0, unit), state, this->size());
      state[unit] = boltzmann::coin(boltzmann::logistic(input), random);
    }
  }
};

/// P(v, h) is proportional to exp(h'Wv + b'[v; h]): only a visible and a hidden unit are joined.
template <kernel::PackedReal T = double>
class RestrictedBoltzmannMachine : public boltzmann::Units<T> {
  using Base = boltzmann::Units<T>;
  using Loops = kernel::DenseLoops<T>;

 public:
  /// With small random weights.
  RestrictedBoltzmannMachine(Index visible, Index hidden, std::uint64_t seed = 0)
      : RestrictedBoltzmannMachine(Base::random_weights(hidden, visible, false, seed),
                                   Base::Vector::Zero(visible + hidden)) {}

  /// W has a row for each hidden unit, and b the visible units first. Throws `InvalidModel`.
  RestrictedBoltzmannMachine(const typename Base::Matrix& weights, typename Base::Vector biases)
      : Base(weights, std::move(biases), weights.cols()) {
    if (weights.rows() == 0) detail::fail<InvalidModel>({"a restricted machine needs a hidden unit"});
    dense::require_finite<InvalidModel>(this->biases(), "biases", weights.rows() + weights.cols(), 1);
  }

  /// P(h = 1 | v) for each row. Throws `InvalidArgument` unless rows hold a number from 0 to 1 for each visible
  /// unit.
  [[nodiscard]] RealMatrix<T> features(const typename Base::Matrix& rows) const {
    RealMatrix<T> inputs = inputs_of(rows);
    for (Eigen::Index i = 0; i < inputs.size(); ++i) inputs(i) = boltzmann::logistic(inputs(i));
    return inputs.transpose();
  }

  /// -log P(v) - log Z for each row, with the same errors.
  [[nodiscard]] RealVector<T> free_energies(const typename Base::Matrix& rows) const {
    const RealMatrix<T> inputs = inputs_of(rows);
    RealVector<T> energies = RealVector<T>::Zero(rows.rows());
    for (Eigen::Index row = 0; row < rows.rows(); ++row) {
      for (Eigen::Index j = 0; j < rows.cols(); ++j) energies(row) -= this->biases()(j) * rows(row, j);
      for (Eigen::Index i = 0; i < inputs.rows(); ++i)
        energies(row) -= std::max<T>(inputs(i, row), 0) + std::log1p(std::exp(-std::abs(inputs(i, row))));
    }
    return energies;
  }

  /// For learners: a state's hidden units hold their probabilities, which makes gradients less noisy.
  void infer_hidden(T* state, std::size_t /*sweeps*/, RandomStream& /*random*/) const noexcept {
    T* const hidden = state + this->visible_count();
    write_inputs(state, hidden);
    for (Eigen::Index i = 0; i < this->hidden_count(); ++i) hidden[i] = boltzmann::logistic(hidden[i]);
  }
  /// For learners: draws the hidden units from their probabilities, and then the visible ones.
  void draw_visible(T* state, RandomStream& random) const noexcept {
    T* const hidden = state + this->visible_count();
    for (Eigen::Index i = 0; i < this->hidden_count(); ++i) hidden[i] = boltzmann::coin(hidden[i], random);
    for (Eigen::Index j = 0; j < this->visible_count(); ++j) {
      const T input = this->biases()(j) + Loops::dot(&this->weights()(0, j), hidden, this->hidden_count());
      state[j] = boltzmann::coin(boltzmann::logistic(input), random);
    }
  }
  /// For learners: a Gibbs step on each layer.
  void sweep(T* state, RandomStream& random) const noexcept {
    draw_visible(state, random);
    infer_hidden(state, 1, random);
  }

 private:
  void write_inputs(const T* visible, T* inputs) const noexcept {
    std::copy_n(&this->biases()(this->visible_count()), this->hidden_count(), inputs);
    for (Eigen::Index j = 0; j < this->visible_count(); ++j) {
      if (visible[j] != 0) Loops::add_scaled(inputs, &this->weights()(0, j), visible[j], this->hidden_count());
    }
  }

  [[nodiscard]] RealMatrix<T> inputs_of(const RealMatrix<T>& rows) const {
    const RealMatrix<T> cases = boltzmann::columns_of(rows, this->visible_count());
    RealMatrix<T> inputs(this->hidden_count(), cases.cols());
    for (Eigen::Index row = 0; row < cases.cols(); ++row) write_inputs(&cases(0, row), &inputs(0, row));
    return inputs;
  }
};

/// A `BoltzmannMachine` or a `RestrictedBoltzmannMachine`.
template <typename M>
concept BinaryMachine = std::same_as<M, BoltzmannMachine<typename M::Scalar>> ||
    std::same_as<M, RestrictedBoltzmannMachine<typename M::Scalar>>;

/// For drawing from a machine or a deep belief network.
struct MachineSampleOptions {
  /// Each row ends a Gibbs chain of its own, of this length.
  std::size_t sweeps = 200;
  /// The same seed gives the same result.
  std::uint64_t seed = 0;
  /// Zero means all. The result does not depend on it.
  unsigned threads = 0;
};

/// Rows of visible units.
template <BinaryMachine Machine>
[[nodiscard]] typename Machine::Matrix sample(const Machine& machine, std::size_t count,
                                              const MachineSampleOptions& options = {}) {
  using T = typename Machine::Scalar;
  typename Machine::Matrix rows(static_cast<Eigen::Index>(count), machine.visible_count());
  parallel_for(count, options.threads, [&](std::size_t row, std::size_t end) {
    for (std::vector<T> state(static_cast<std::size_t>(machine.size())); row < end; ++row) {
      RandomStream random = RandomStream{options.seed}.substream(row);
      for (T& unit : state) unit = boltzmann::coin(T{0.5}, random);
      for (std::size_t i = 0; i < options.sweeps; ++i) machine.sweep(state.data(), random);
      for (Eigen::Index j = 0; j < rows.cols(); ++j) rows(static_cast<Eigen::Index>(row), j) = state.data()[j];
    }
  });
  return rows;
}

}  // namespace sepset
