#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "sepset/core/wide.hpp"
#include "sepset/kernel/chain_steps.hpp"

// What hidden Markov models and linear-chain CRFs share. Energies are negative logs.
namespace sepset::sequence {

/// Sequences are worked on in blocks of so many steps, which stay in the cache.
inline constexpr std::size_t block_steps = 256;

/// The potentials of a sequence's single steps.
struct Steps {
  /// Writes a padded row for each of `count` steps from `first`.
  using Writer = std::function<void(std::size_t first, std::size_t count, double* rows)>;

  std::size_t size = 0;
  /// The padding is +inf.
  Writer energies{};
  /// Optional: the same as weights of at most one, raised to `kernel::least_emission`. It saves the
  /// exponentials.
  Writer weights{};
};

/// A chain's start and transition potentials, in the forms that the recursions read.
template <std::floating_point T = double>
struct Links {
  using Wide = detail::Wide<T>;

  /// A transition that is not zero.
  struct Arc {
    State from;
    State to;
    Wide weight;
  };

  /// `start_energy(state)` is not negative; `energy(from, to)` is finite somewhere.
  template <typename Start, typename Energy>
  Links(Index count, const Start& start_energy, const Energy& energy)
      : states(count),
        width(kernel::padded_states(count)),
        start_energies(width, HUGE_VAL),
        energies(width * width, HUGE_VAL),
        reversed_energies(energies),
        weights(width * width),
        reversed_weights(weights) {
    for (State from = 0; from < states; ++from) {
      start.push_back(widened(start_energies[from] = start_energy(from)));
      for (State to = 0; to < states; ++to)
        reversed_energies[to * width + from] = energies[from * width + to] = energy(from, to);
    }
    scale();
  }

  [[nodiscard]] kernel::ChainShape shape(std::size_t count) const noexcept { return {states, width, count}; }

  [[nodiscard]] static Wide widened(T energy) noexcept {
    return energy < 700 ? Wide(std::exp(-energy)) : Wide::from_energy(energy);
  }

  Index states;
  std::size_t width;
  std::vector<Wide> start;
  kernel::Rows<T> start_energies;
  kernel::Rows<T> energies;
  kernel::Rows<T> reversed_energies;
  /// The weights and arcs are divided by exp(log_scale), so that the largest is one.
  T log_scale = 0;
  kernel::Rows<T> weights;
  kernel::Rows<T> reversed_weights;
  std::vector<Arc> arcs;

 private:
  void scale() {
    log_scale = -*std::min_element(energies.begin(), energies.end());
    for (State from = 0; from < states; ++from) {
      for (State to = 0; to < states; ++to) {
        if (energies[from * width + to] == HUGE_VAL) continue;
        arcs.push_back({from, to, widened(energies[from * width + to] + log_scale)});
        reversed_weights[to * width + from] = weights[from * width + to] =
            std::max(arcs.back().weight.narrowed(), kernel::least_transition);
      }
    }
  }
};

}  // namespace sepset::sequence
