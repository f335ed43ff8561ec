#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/infer/approximate/chain_cursors.hpp"
#include "sepset/infer/approximate/problem.hpp"
#include "sepset/kernel/state_pack.hpp"

namespace sepset::approximate {

/// The state that a uniform draw selects. It turns `weights` into their running sums, and is never one of
/// weight zero.
template <std::size_t Width>
SEPSET_INLINE State pick_state(double* weights, Index states, double uniform) noexcept {
  if constexpr (Width == 2) return uniform * (weights[0] + weights[1]) >= weights[0] ? 1 : 0;
  double sum = 0;
  for (State state = 0; state < states; ++state) weights[state] = sum += weights[state];
  const double threshold = uniform * sum;
  State chosen = 0;
  for (State state = 0; state + 1 < states; ++state) chosen += weights[state] <= threshold ? 1 : 0;
  return chosen;
}

/// exp(-energies) of all padded states.
template <std::size_t Width>
[[nodiscard]] PlainVector<double> unary_weights(const Problem& problem) {
  using P = kernel::StatePack<SumProduct, Width>;
  PlainVector<double> weights(problem.unary.size());
  for (std::size_t i = 0; i < weights.size(); i += P::width)
    P::store(&weights[i], P::weight(P::load(&problem.unary[i])));
  return weights;
}

/// One thread's view of single variables, given the states of all others. Between calls only the variable last
/// asked about may change its state; else call `forget`.
template <std::size_t Width>
class Sites {
  using P = kernel::StatePack<SumProduct, Width>;

 public:
  explicit Sites(const Problem& problem)
      : problem_(problem),
        field_(problem.field),
        numbers_(3 * std::size_t{field_.largest_width}),
        cursors_(field_) {}

  void forget() noexcept { cursors_.forget(); }

  /// For each state, the energy of the factors that the variable shares, with `penalty` for a forbidden entry.
  /// Valid until the next call.
  const double* interactions(Index variable, State* states, double penalty = forbidden) {
    double* const sums = numbers_.data();
    const Index width = field_.width(variable);
    std::fill_n(sums, P::padded(width), 0);
    for (const Link& link : field_.links_of(variable)) {
      if (field_.is_variable(link.other)) {
        const auto add = [limit = P::broadcast(penalty)](auto sum, auto entry) {
          return P::plus(sum, P::min(entry, limit));
        };
        P::map(sums, width, add, sums, field_.row(link.detail ^ 1U, states[link.other]));
        continue;
      }
      const double* const energies = wide_energies(variable, link, states);
      for (State state = 0; state < field_.states(variable); ++state)
        sums[state] += energies[state] == forbidden ? penalty : energies[state];
    }
    return sums;
  }

  /// A draw with energies `own` * unary + `shared` * `interactions`.
  State draw_tempered(Index variable, const double* interactions, double own, double shared,
                      double uniform) noexcept {
    double* const weights = numbers_.data() + field_.largest_width;
    const double* const unary = problem_.unary_of(variable);
    const Index width = field_.width(variable);
    P::map(
        weights, width,
        [&](auto a, auto b) {
          return P::plus(P::times(P::broadcast(own), a), P::times(P::broadcast(shared), b));
        },
        unary, interactions);
    P::to_weights(weights, weights, width);
    return pick_state<Width>(weights, field_.states(variable), uniform);
  }

  /// A draw from the conditional, as a product of weights. The current states must be possible.
  SEPSET_INLINE State draw(Index variable, State* states, const double* unary_weights, double uniform) {
    const Index count = Width == dynamic ? field_.states(variable) : 2;
    const std::span<const Link> links = field_.links_of(variable);
    const double* const unary = unary_weights + field_.first_state(variable);
    const auto row_of = [&](const Link& link) {
      return field_.row<SumProduct>(link.detail ^ 1U, states[link.other]);
    };
    double local[2]{unary[0], unary[1]};
    double* const weights = Width == dynamic ? numbers_.data() : local;
    for (std::size_t i = 0; Width == dynamic && i < count; i += P::width) {
      auto product = P::load(unary + i);
      for (const Link& link : links) {
        if (field_.is_variable(link.other)) product = P::times(product, P::load(row_of(link) + i));
      }
      P::store(weights + i, product);
    }
    for (const Link& link :
         Width == 2 || field_.node_count() > field_.variable_count ? links : links.first(0)) {
      if (!field_.is_variable(link.other)) {
        if (!field_.has_table(link.other)) return draw_in_energies(variable, states, uniform);
        const std::size_t stride = field_.links_of(link.other)[link.detail].detail;
        const double* const column =
            &field_.weights[field_.entry(link.other, states) - stride * states[variable]];
        for (State state = 0; state < count; ++state) weights[state] *= column[state * stride];
      } else if (Width == 2) {
        weights[0] *= row_of(link)[0];
        weights[1] *= row_of(link)[1];
      }
    }
    const State state = pick_state<Width>(weights, count, uniform);
    const double total = Width == dynamic ? weights[count - 1] : weights[0] + weights[1];
    return total > 1e-200 ? state : draw_in_energies(variable, states, uniform);
  }

  /// Moves each free variable to its best state. Returns how many moved.
  SEPSET_NOINLINE std::size_t improve(std::span<State> states) {
    std::size_t moved = 0;
    forget();
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      if (!problem_.is_free(variable)) continue;
      const double* const shared = interactions(variable, states.data());
      const double* const own = problem_.unary_of(variable);
      State best = states[variable];
      for (State state = 0; state < field_.states(variable); ++state) {
        // The margin keeps rounding from moving a variable back and forth.
        if ((own[state] + shared[state]) + 1e-13 * std::abs(own[state] + shared[state]) <
            own[best] + shared[best])
          best = state;
      }
      moved += std::exchange(states[variable], best) != best ? 1U : 0U;
    }
    return moved;
  }

 private:
  /// A wide factor's energy for each state of the variable.
  const double* wide_energies(Index variable, const Link& link, State* states) {
    double* const energies = numbers_.data() + 2 * std::size_t{field_.largest_width};
    if (field_.has_long_chains && field_.function_of(link.other).is_long) {
      const Link* const members = field_.links_of(link.other).data();
      const auto told = [&](Index position, State state) {
        return states[members[position].other] == state ? 0 : forbidden;
      };
      cursors_.write_message(link, told, energies);
      return energies;
    }
    const State current = states[variable];
    for (State& state = states[variable] = 0; state < field_.states(variable); ++state)
      energies[state] = field_.wide_energy(link.other, states, scope_states_);
    states[variable] = current;
    return energies;
  }

  SEPSET_NOINLINE State draw_in_energies(Index variable, State* states, double uniform) {
    return draw_tempered(variable, interactions(variable, states), 1, 1, uniform);
  }

  const Problem& problem_;
  const Field& field_;
  PlainVector<double> numbers_;
  PlainVector<State> scope_states_;
  ChainCursors<SoftMinSum> cursors_;
};

/// Moves to a local optimum of single changes, from possible states.
template <typename = void>
void polish(const Problem& problem, std::span<State> states) {
  with_width(problem.field, [&]<std::size_t Width>() {
    Sites<Width> sites{problem};
    for (int sweep = 0; sweep < 100 && sites.improve(states) > 0;) ++sweep;
  });
}

}  // namespace sepset::approximate
