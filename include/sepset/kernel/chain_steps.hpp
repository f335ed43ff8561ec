#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>

#include "sepset/kernel/rows.hpp"

// The recursions along a chain. Each step has a row with a number for each state.
namespace sepset::kernel {

[[nodiscard]] constexpr std::size_t padded_states(std::size_t states) noexcept {
  return states <= 4 ? 4 : padded_length(states);
}

// Weights are at most one, and the positive ones are raised to these floors. So no product of a prior, an
// emission and a transition underflows, and zeros are exact. The raising is below 2^-100 of any prediction that
// reaches `least_prediction`; a smaller positive prediction means that range was lost.
inline constexpr double least_transition = 0x1p-300;
inline constexpr double least_emission = 0x1p-400;
inline constexpr double least_prediction = 0x1p-200;

[[nodiscard]] constexpr double raised(double weight, bool is_positive, double least) noexcept {
  return is_positive && weight < least ? least : weight;
}

/// `count` steps of a chain.
struct ChainShape {
  std::size_t states;
  std::size_t width;
  std::size_t count;
};

inline namespace SEPSET_ISA {

/// For rows of this width, or any multiple of 8 if it is `dynamic`. A step of few states costs its latency, so
/// fixed widths keep what one step hands to the next in registers. Matrices are padded in both directions.
template <std::size_t Width>
struct ChainSteps {
  using Loops = CaseRows<double, Width == 4 ? 4 : max_pack>;
  using P = typename Loops::P;
  using Energies = StatePack<MinSum, Width == 4 ? 4 : max_pack>;
  using Type = typename P::Type;

  /// Turns rows of energies into weights whose largest is one. Returns the log of what was divided out.
  static double to_weights(ChainShape shape, double* rows) {
    using namespace Eigen::internal;
    const std::size_t width = width_of(shape);
    double log_scale = 0;
    for (double* row = rows; row < rows + shape.count * width; row += width) {
      const double least = least_of(row, width);
      log_scale -= least;
      for (std::size_t i = 0; i < width; i += P::width)
        P::store(row + i, P::minus(P::broadcast(least), P::load(row + i)));
    }
    // Apart from the search for the least, the exponentials of many steps overlap.
    const Type lowest = P::broadcast(std::log(least_emission));
    Loops::map(
        rows, shape.count * width,
        [&](Type log) { return pand(pcmp_lt(P::broadcast(-HUGE_VAL), log), pexp(P::max(log, lowest))); }, rows);
    return log_scale;
  }

  /// Turns rows of emission weights into filtered weights, writes each one's prediction of the next step, and
  /// adds the log of the total weight. Only the last step is normalised: smoothing takes any scale that a step
  /// shares with its prediction. Returns false if range was lost, or nothing is possible. It overwrites
  /// `prior`.
  static bool forward(ChainShape shape, const double* transitions, double* prior, double* filtered,
                      double* predicted, double& log_total) {
    using namespace Eigen::internal;
    const std::size_t width = width_of(shape);
    Carried carried{prior};
    double* const next = carried.values();
    Type margin = P::zero();
    double total = 1;  // Of the step before, kept within [1, 2^500].
    int rescalings = 0;
    for (std::size_t left = shape.count;; filtered += width, predicted += width) {
      Type sum = P::zero();
      for_packs(width, [&](std::size_t i) {
        const Type joint = P::times(P::load(next + i), P::load(filtered + i));
        P::store(filtered + i, joint);
        sum = i == 0 ? joint : P::plus(sum, joint);
      });
      times<P>(shape, next, filtered, transitions);
      const double least = total * least_prediction;
      for_packs(width, [&](std::size_t i) {
        const Type own = P::load(next + i);
        margin = P::min(margin, P::minus(own, pand(pcmp_lt(P::zero(), own), P::broadcast(least))));
        P::store(predicted + i, own);
      });
      total = P::add_lanes(sum);
      if (!(total >= least)) return false;
      if (--left == 0) break;
      if (total >= 1 && total < 0x1p500) continue;
      const double factor = total < 1 ? 0x1p400 : 0x1p-400;
      rescalings += total < 1 ? 1 : -1;
      total *= factor;
      scale(width, next, factor);
    }
    scale(width, filtered, 1 / total);
    scale(width, predicted, 1 / total);
    const int exponent = std::ilogb(total);
    log_total += std::log(std::ldexp(total, -exponent)) + (exponent - 400 * rescalings) * std::numbers::ln2;
    return predux_min(margin) >= 0;
  }

  /// Smooths the rows of `forward`, given the marginal that follows them in `smoothed`. Each prediction becomes
  /// the next marginal's ratio to it. Only probabilities are passed on, so this needs no check of range. `row`
  /// is scratch.
  static void backward(ChainShape shape, const double* reversed, const double* filtered, double* predicted,
                       double* smoothed, double* row) {
    const std::size_t width = width_of(shape);
    if (shape.count == 0) return;
    const auto inverse = [&](std::size_t place) {
      return Eigen::internal::pdiv(P::one(), P::max(P::load(predicted + place), P::broadcast(least_emission)));
    };
    std::size_t at = (shape.count - 1) * width;
    for_packs(width, [&](std::size_t i) {
      P::store(row + i, P::times(P::load(smoothed + at + width + i), inverse(at + i)));
    });
    Carried carried{row};
    double* const ratio = carried.values();
    for (;; at -= width) {
      for_packs(width, [&](std::size_t i) { P::store(predicted + at + i, P::load(ratio + i)); });
      times<P>(shape, ratio, Width == 4 ? ratio : predicted + at, reversed);
      for_packs(width, [&](std::size_t i) {
        P::store(smoothed + at + i, P::times(P::load(ratio + i), P::load(filtered + at + i)));
      });
      if (at == 0) return;
      for_packs(width, [&](std::size_t i) {
        const Type update = P::times(P::load(filtered + at + i), inverse(at - width + i));
        P::store(ratio + i, P::times(P::load(ratio + i), update));
      });
    }
  }

  /// sums[i][j] += filtered[t][i] ratios[t][j] over the steps t. `row` is scratch.
  static void add_outer_products(ChainShape shape, const double* filtered, const double* ratios, double* row,
                                 double* sums) {
    const std::size_t width = width_of(shape);
    for (std::size_t state = 0; state < shape.states; ++state, sums += width) {
      combine<P, Width>(row, {filtered + state, width, shape.count, ratios, width}, width);
      add_scaled(shape, sums, 1, row);
    }
  }

  /// Adds to each row of energies the least energy of a path to it. `prior` holds that for the first row, and
  /// is left with that for the row after the last.
  static void minimise(ChainShape shape, const double* transitions, double* prior, double* rows) {
    const std::size_t width = width_of(shape);
    Carried carried{prior};
    double* const next = carried.values();
    for (double* row = rows; row < rows + shape.count * width; row += width) {
      for_packs(width, [&](std::size_t i) { P::store(row + i, P::plus(P::load(row + i), P::load(next + i))); });
      times<Energies>(shape, next, row, transitions);
    }
    for_packs(width, [&](std::size_t i) { P::store(prior + i, P::load(next + i)); });
  }

  /// Given the state that follows the rows of `minimise`, chooses theirs; the first of equally good ones.
  static void trace(ChainShape shape, const double* reversed, const double* rows, State* states) {
    const std::size_t width = width_of(shape);
    State state = states[shape.count];
    for (std::size_t step = shape.count; step-- > 0;) {
      Choice choice;
      for_packs(width, [&](std::size_t i) {
        choice.offer(P::plus(P::load(rows + step * width + i), P::load(reversed + state * width + i)),
                     Eigen::internal::plset<Type>(static_cast<int>(i)));
      });
      states[step] = state = choice.best_lane();
    }
  }

  /// What `trace` would choose at each step for each of four next states, in two bits each.
  static void choose(std::size_t count, const double* transitions, const double* rows,
                     State* choices) requires(Width == 4) {
    static constexpr double places[4] = {1, 4, 16, 64};
    for (std::size_t step = 0; step < count; ++step) {
      Type code = P::zero();
      for_packs(4, [&](std::size_t to) {
        Choice choice;
        SEPSET_UNROLL
        for (std::size_t from = 0; from < 4; ++from)
          choice.offer(P::plus(P::broadcast(rows[step * 4 + from]), P::load(transitions + from * 4 + to)),
                       P::broadcast(static_cast<double>(from)));
        code = P::multiply_add(choice.state, P::load(places + to), code);
      });
      choices[step] = static_cast<State>(P::add_lanes(code));
    }
  }

  /// out += scale row
  SEPSET_INLINE static void add_scaled(ChainShape shape, double* out, double scale, const double* row) {
    Loops::add_scaled(out, scale, row, width_of(shape));
  }

  /// Row t becomes the table's row `symbols[t]`, or its row `last` if that is less.
  static void gather(ChainShape shape, const double* table, const State* symbols, State last, double* rows) {
    const std::size_t width = width_of(shape);
    for (std::size_t step = 0; step < shape.count; ++step) {
      const double* const from = table + width * (symbols[step] < last ? symbols[step] : last);
      for (std::size_t i = 0; i < width; i += P::width) P::store(rows + step * width + i, P::load(from + i));
    }
  }

 private:
  /// A copy that the compiler can keep in registers, if the width is fixed.
  struct Carried {
    SEPSET_INLINE explicit Carried(double* row) : given(row) {
      if constexpr (Width != dynamic)
        for_packs(Width, [&](std::size_t i) { P::store(own + i, P::load(row + i)); });
    }
    SEPSET_INLINE double* values() { return Width == dynamic ? given : own; }

    double* given;
    double own[Width == dynamic ? 1 : Width]{};
  };

  /// In each lane, the least energy so far and its state.
  struct Choice {
    Type energy = Energies::zero();
    Type state = P::zero();

    SEPSET_INLINE void offer(Type other_energy, Type other_state) {
      state = Eigen::internal::pselect(Eigen::internal::pcmp_lt(other_energy, energy), other_state, state);
      energy = P::min(energy, other_energy);
    }
    [[nodiscard]] SEPSET_INLINE State best_lane() const {
      using namespace Eigen::internal;
      const Type is_least = pcmp_eq(energy, P::broadcast(predux_min(energy)));
      return static_cast<State>(predux_min(pselect(is_least, state, Energies::zero())));
    }
  };

  template <typename Body>
  SEPSET_INLINE static void for_packs(std::size_t width, const Body& body) {
    if constexpr (Width == dynamic) {
      for (std::size_t i = 0; i < width; i += P::width) body(i);
    } else {
      SEPSET_UNROLL
      for (std::size_t i = 0; i < Width; i += P::width) body(i);
    }
  }

  SEPSET_INLINE static void scale(std::size_t width, double* row, double factor) {
    for_packs(width,
              [&](std::size_t i) { P::store(row + i, P::times(P::load(row + i), P::broadcast(factor))); });
  }

  template <typename Semiring>
  SEPSET_INLINE static void times(ChainShape shape, double* out, const double* row, const double* matrix) {
    const std::size_t terms = Width == 4 ? 4 : (shape.states + 3) / 4 * 4;
    combine<Semiring, Width>(out, {row, 1, terms, matrix, width_of(shape)}, shape.width);
  }

  SEPSET_INLINE static std::size_t width_of(ChainShape shape) { return Width == dynamic ? shape.width : Width; }

  SEPSET_INLINE static double least_of(const double* row, std::size_t width) {
    Type least = P::broadcast(std::numeric_limits<double>::max());
    for (std::size_t i = 0; i < width; i += P::width) least = P::min(least, P::load(row + i));
    return Energies::add_lanes(least);
  }
};

/// Calls `action` with the `ChainSteps` for rows of this width. `Zero` delays their instantiation.
template <typename Action, std::size_t Zero = 0>
SEPSET_INLINE decltype(auto) with_steps(std::size_t width, const Action& action) {
  if (width == 4) return action(ChainSteps<4 + Zero>{});
  if (width == 8) return action(ChainSteps<8 + Zero>{});
  if (width == 16) return action(ChainSteps<16 + Zero>{});
  return action(ChainSteps<dynamic - Zero>{});
}

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
