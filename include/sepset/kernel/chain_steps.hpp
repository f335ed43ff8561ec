#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <utility>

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

/// The filtering of `count` steps. Their rows of emission weights become filtered weights, and each step's
/// prediction of the next is written. Only the last step is normalised: smoothing takes any scale that a step
/// shares with its prediction.
struct Filtering {
  std::size_t count = 0;
  const double* transitions = nullptr;
  double* prior = nullptr;  ///< It is overwritten.
  double* filtered = nullptr;
  double* predicted = nullptr;
};

/// The smoothing of `count` filtered steps, given the marginal that follows them in `smoothed`. Each prediction
/// becomes the next marginal's ratio to it. Only probabilities are passed on, so it needs no check of range.
struct Smoothing {
  std::size_t count = 0;
  const double* reversed = nullptr;
  double* scratch = nullptr;  ///< One row.
  const double* filtered = nullptr;
  double* predicted = nullptr;
  double* smoothed = nullptr;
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
        [&](Type log) { return pand(pcmp_lt(P::broadcast(-HUGE_VAL), log), Loops::exp(P::max(log, lowest))); },
        rows);
    return log_scale;
  }

  /// Filters some steps while it smooths others, so that the two recursions' latencies overlap. Adds the log of
  /// the filtered steps' total weight. Returns false if they lost range, or nothing is possible.
  SEPSET_NOINLINE static bool advance(ChainShape shape, Filtering filtering, Smoothing smoothing,
                                      double& log_total) {
    Forward forward{shape, filtering};
    Backward backward{shape, smoothing};
    while (forward.job.count > 1 && backward.job.count > 1) {
      forward.step();
      backward.step();
    }
    while (backward.job.count > 0) backward.step();
    while (forward.job.count > 0) forward.step();
    return filtering.count == 0 || forward.finish(log_total);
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
    Carried next{prior};
    for (double* row = rows; row < rows + shape.count * width; row += width) {
      for_packs(width, [&](std::size_t i) { next.set(i, P::plus(P::load(row + i), next.get(i))); });
      next.template pass<Energies>(shape, row, transitions);
    }
    for_packs(width, [&](std::size_t i) { P::store(prior + i, next.get(i)); });
  }

  /// Given the state that follows the rows of `minimise`, chooses theirs; the first of equally good ones.
  static void trace(ChainShape shape, const double* reversed, const double* rows, State* states) {
    const std::size_t width = width_of(shape);
    const auto before = [&](std::size_t step, State next) {
      Choice choice;
      for_packs(width, [&](std::size_t i) {
        choice.offer(P::plus(P::load(rows + step * width + i), P::load(reversed + next * width + i)),
                     Eigen::internal::plset<Type>(static_cast<int>(i)));
      });
      return choice.best_lane();
    };
    // One traceback waits for each choice. So several stretches are traced side by side from a guess, and then
    // mended from the true state until the two paths meet, which they soon do.
    constexpr std::size_t ways = 4;
    const std::size_t length = shape.count < 16 * ways ? 0 : shape.count / ways;
    State guesses[ways] = {};
    for (std::size_t step = length; step-- > 0;) {
      for (std::size_t way = 0; way < ways; ++way)
        states[way * length + step] = guesses[way] = before(way * length + step, guesses[way]);
    }
    for (std::size_t step = shape.count; step-- > 0;) {
      const State state = before(step, states[step + 1]);
      if (std::exchange(states[step], state) == state && step < ways * length) step -= step % length;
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
  /// The row that one step hands to the next: in registers if the width is fixed, and else in place.
  struct Carried {
    SEPSET_INLINE explicit Carried(double* row) : given(row) {
      if constexpr (Width != dynamic)
        for_packs(Width, [&](std::size_t i) { set(i, row != nullptr ? P::load(row + i) : P::zero()); });
    }
    [[nodiscard]] SEPSET_INLINE Type get(std::size_t i) const {
      return Width == dynamic ? P::load(given + i) : own[i / P::width];
    }
    SEPSET_INLINE void set(std::size_t i, Type pack) {
      Width == dynamic ? P::store(given + i, pack) : void(own[i / P::width] = pack);
    }

    /// Writes itself to `record`, and becomes its product with the matrix.
    template <typename Semiring>
    SEPSET_INLINE void pass(ChainShape shape, double* record, const double* matrix) {
      const std::size_t width = width_of(shape);
      for_packs(width, [&](std::size_t i) { P::store(record + i, get(i)); });
      // The compiler shuffles the entries of a local copy, which is quicker than reading them back.
      double local[Width == dynamic ? 1 : Width];
      if constexpr (Width == 4) for_packs(4, [&](std::size_t i) { P::store(local + i, get(i)); });
      const std::size_t terms = Width == 4 ? 4 : (shape.states + 3) / 4 * 4;
      combine<Semiring, Width>(Width == dynamic ? given : local,
                               {Width == 4 ? local : record, 1, terms, matrix, width}, width);
      if constexpr (Width != dynamic) for_packs(Width, [&](std::size_t i) { set(i, P::load(local + i)); });
    }

    Type own[Width == dynamic ? 1 : Width / P::width]{};
    double* given;
  };

  struct Forward {
    SEPSET_INLINE Forward(ChainShape all, Filtering given) : shape(all), job(given), next(job.prior) {}

    SEPSET_INLINE void step() {
      using namespace Eigen::internal;
      const std::size_t width = width_of(shape);
      if (!(total >= 1 && total < 0x1p500)) [[unlikely]]
        rescale();
      Type sum = P::zero();
      for_packs(width, [&](std::size_t i) {
        next.set(i, P::times(next.get(i), P::load(job.filtered + i)));
        sum = i == 0 ? next.get(i) : P::plus(sum, next.get(i));
      });
      next.template pass<P>(shape, job.filtered, job.transitions);
      const double least = total * least_prediction;
      for_packs(width, [&](std::size_t i) {
        const Type own = next.get(i);
        margin = P::min(margin, P::minus(own, pand(pcmp_lt(P::zero(), own), P::broadcast(least))));
        P::store(job.predicted + i, own);
      });
      total = P::add_lanes(sum);
      job.filtered += width;
      job.predicted += width;
      --job.count;
      if (!(total >= least)) [[unlikely]] {
        margin = P::broadcast(-1);
        job.count = 0;
      }
    }

    SEPSET_INLINE void rescale() {
      const double factor = total < 1 ? 0x1p400 : 0x1p-400;
      rescalings += total < 1 ? 1 : -1;
      total *= factor;
      for_packs(width_of(shape),
                [&](std::size_t i) { next.set(i, P::times(next.get(i), P::broadcast(factor))); });
    }

    SEPSET_INLINE bool finish(double& log_total) {
      if (!(Eigen::internal::predux_min(margin) >= 0)) return false;
      const std::size_t width = width_of(shape);
      scale(width, job.filtered - width, 1 / total);
      scale(width, job.predicted - width, 1 / total);
      const int exponent = std::ilogb(total);
      log_total += std::log(std::ldexp(total, -exponent)) + (exponent - 400 * rescalings) * std::numbers::ln2;
      return true;
    }

    Type margin = P::zero();  // Negative once range is lost.
    ChainShape shape;
    Filtering job;
    Carried next;
    double total = 1;  // Of the step before, kept within [1, 2^500].
    int rescalings = 0;
  };

  struct Backward {
    SEPSET_INLINE Backward(ChainShape all, Smoothing given) : shape(all), job(given), ratio(job.scratch) {
      if (job.count == 0) return;
      const std::size_t at = job.count * width_of(shape);
      for_packs(width_of(shape), [&](std::size_t i) {
        ratio.set(i, P::times(P::load(job.smoothed + at + i), inverse_before(at + i)));
      });
    }

    SEPSET_INLINE void step() {
      const std::size_t width = width_of(shape);
      const std::size_t at = --job.count * width;
      ratio.template pass<P>(shape, job.predicted + at, job.reversed);
      for_packs(width, [&](std::size_t i) {
        const Type filtered = P::load(job.filtered + at + i);
        P::store(job.smoothed + at + i, P::times(ratio.get(i), filtered));
        if (job.count > 0) ratio.set(i, P::times(ratio.get(i), P::times(filtered, inverse_before(at + i))));
      });
    }

    /// Of the prediction that the step before made for this place.
    [[nodiscard]] SEPSET_INLINE Type inverse_before(std::size_t place) const {
      const Type predicted = P::load(job.predicted + place - width_of(shape));
      return Eigen::internal::pdiv(P::one(), P::max(predicted, P::broadcast(least_emission)));
    }

    ChainShape shape;
    Smoothing job;
    Carried ratio;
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
