#pragma once

#include <cmath>
#include <cstddef>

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

/// `Lanes` is 4 for rows of that width, and else 8.
template <std::size_t Lanes>
struct ChainSteps {
  using P = StatePack<SumProduct, Lanes>;
  using Energies = StatePack<MinSum, Lanes>;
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
    CaseRows<double, Lanes>::map(
        rows, shape.count * width,
        [&](Type log) { return pand(pcmp_lt(P::broadcast(-HUGE_VAL), log), pexp(P::max(log, lowest))); }, rows);
    return log_scale;
  }

  /// Turns rows of emission weights into filtered distributions, writes each one's prediction of the next step,
  /// and adds the log of the total weight. Returns false if range was lost, or nothing is possible.
  static bool forward(ChainShape shape, const double* transitions, const double* prior, double* filtered,
                      double* predicted, double& log_total) {
    using namespace Eigen::internal;
    const std::size_t width = width_of(shape);
    Type least = P::one();
    double product = 1;
    for (std::size_t step = 0; step < shape.count; ++step, filtered += width, predicted += width) {
      Type sum = P::zero();
      for (std::size_t i = 0; i < width; i += P::width) {
        const Type joint = P::times(P::load(prior + i), P::load(filtered + i));
        P::store(filtered + i, joint);
        sum = P::plus(sum, joint);
      }
      // The division runs beside the product, which does not wait for it.
      const double total = P::add_lanes(sum);
      if (!(total >= least_prediction)) return false;
      const Type scale = P::broadcast(1 / total);
      combine<SumProduct, Lanes>(predicted, {filtered, 1, shape.states, transitions, width}, width);
      for (std::size_t i = 0; i < width; i += P::width) {
        const Type next = P::load(predicted + i);
        least = P::min(least, P::plus(next, pand(pcmp_eq(next, P::zero()), P::one())));
        P::store(predicted + i, P::times(next, scale));
        P::store(filtered + i, P::times(P::load(filtered + i), scale));
      }
      prior = predicted;
      product *= total;
      if (product > 0x1p-700 && product < 0x1p700) continue;
      log_total += std::log(product);
      product = 1;
    }
    log_total += std::log(product);
    return predux_min(least) >= least_prediction;
  }

  /// Smooths the rows of `forward`, given the marginal that follows them in `smoothed`. Each prediction becomes
  /// the next marginal's ratio to it. Only probabilities are passed on, so this needs no check of range.
  static void backward(ChainShape shape, const double* reversed, const double* filtered, double* predicted,
                       double* smoothed) {
    const std::size_t width = width_of(shape);
    for (std::size_t step = shape.count; step-- > 0;) {
      double* const ratio = predicted + step * width;
      double* const marginal = smoothed + step * width;
      const auto divide = [](Type next, Type prediction) {
        return P::times(next, Eigen::internal::pdiv(P::one(), P::max(prediction, P::broadcast(least_emission))));
      };
      CaseRows<double, Lanes>::map(ratio, width, divide, marginal + width, ratio);
      combine<SumProduct, Lanes>(marginal, {ratio, 1, shape.states, reversed, width}, width);
      CaseRows<double, Lanes>::multiply(marginal, marginal, filtered + step * width, width);
    }
  }

  /// sums[i][j] += filtered[t][i] ratios[t][j] over the steps t. `row` is scratch.
  static void add_outer_products(ChainShape shape, const double* filtered, const double* ratios, double* row,
                                 double* sums) {
    const std::size_t width = width_of(shape);
    for (std::size_t state = 0; state < shape.states; ++state, sums += width) {
      combine<SumProduct, Lanes>(row, {filtered + state, width, shape.count, ratios, width}, width);
      add_scaled(shape, sums, 1, row);
    }
  }

  /// Adds to each row of energies the least energy of a path to it. `prior` holds that for the first row, and
  /// is left with that for the row after the last.
  static void minimise(ChainShape shape, const double* transitions, double* prior, double* rows) {
    const std::size_t width = width_of(shape);
    for (double* row = rows; row < rows + shape.count * width; row += width) {
      CaseRows<double, Lanes>::map(
          row, width, [](Type a, Type b) { return P::plus(a, b); }, row, prior);
      combine<MinSum, Lanes>(prior, {row, 1, shape.states, transitions, width}, width);
    }
  }

  /// The first state at which the sum of two rows is least.
  SEPSET_INLINE static State least_sum(ChainShape shape, const double* a, const double* b) {
    const std::size_t states = Lanes == 4 ? 4 : shape.states;
    double least = a[0] + b[0];
    State best = 0;
    for (State state = 1; state < states; ++state) {
      const double sum = a[state] + b[state];
      best += (state - best) & -static_cast<State>(sum < least);  // A branch would be mispredicted.
      least = sum < least ? sum : least;
    }
    return best;
  }

  /// out += scale row
  SEPSET_INLINE static void add_scaled(ChainShape shape, double* out, double scale, const double* row) {
    CaseRows<double, Lanes>::add_scaled(out, scale, row, width_of(shape));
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
  SEPSET_INLINE static std::size_t width_of(ChainShape shape) { return Lanes == 4 ? 4 : shape.width; }

  SEPSET_INLINE static double least_of(const double* row, std::size_t width) {
    Type least = P::broadcast(std::numeric_limits<double>::max());
    for (std::size_t i = 0; i < width; i += P::width) least = P::min(least, P::load(row + i));
    return Energies::add_lanes(least);
  }
};

/// Calls `action` with the `ChainSteps` for rows of this width.
template <std::size_t Narrow = 4, typename Action>
SEPSET_INLINE decltype(auto) with_steps(std::size_t width, const Action& action) {
  return width == Narrow ? action(ChainSteps<Narrow>{}) : action(ChainSteps<2 * Narrow>{});
}

}  // namespace SEPSET_ISA
}  // namespace sepset::kernel
