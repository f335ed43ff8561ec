#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "sepset/infer/approximate/block_beliefs.hpp"
#include "sepset/infer/approximate/node_orders.hpp"
#include "sepset/infer/approximate/pair_message.hpp"
#include "sepset/infer/approximate/sites.hpp"

namespace sepset::approximate {

/// The updates of mean field. Each maximises the evidence lower bound over one variable or block.
template <std::size_t Width>
class CoordinateAscent {
  using P = kernel::StatePack<SumProduct, Width>;

 public:
  /// Stands for a forbidden entry, so that its product with a belief of zero is zero.
  static constexpr double hard_penalty = 1e200;

  CoordinateAscent(const Problem& problem, const IndexLists& blocks, std::size_t memory_limit)
      : problem_(problem),
        field_(problem.field),
        beliefs_(problem.unary.size()),
        blocks_(problem, blocks, beliefs_, memory_limit),
        scratch_(2 * std::size_t{field_.largest_width} + 2 * std::size_t{field_.largest_inbox} +
                 field_.scratch_size) {
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      if (!problem.is_free(variable)) continue;
      if (!blocks_.holds(variable)) sites_.push_back(variable);
      for (const Link& link : field_.links_of(variable)) {
        if (blocks_.is_inner(variable, link) || !joins_free_variables(variable, link)) continue;
        is_exact_ = false;
        has_outer_zeros_ = has_outer_zeros_ || field_.is_hard(link);
      }
    }
    // With more states, one update already keeps the processor busy.
    if constexpr (Width == 2) interleave(field_, sites_);
    set_penalty(hard_penalty);
  }

  [[nodiscard]] std::span<const double> beliefs() const noexcept {
    return std::span{beliefs_}.first(problem_.unary.size());
  }
  /// Whether the posterior is a product over the variables and blocks.
  [[nodiscard]] bool is_exact() const noexcept { return is_exact_; }
  [[nodiscard]] bool has_outer_zeros() const noexcept { return has_outer_zeros_; }
  [[nodiscard]] bool is_impossible() const noexcept { return blocks_.is_impossible; }

  void set_penalty(double penalty) {
    energies_ = field_.energies;
    for (double& energy : energies_) energy = energy == forbidden ? penalty : energy;
  }

  /// Starts from the unary factors, each entry scaled by up to exp(`noise`).
  void scatter(RandomStream random, double noise) noexcept {
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      for (Index state = 0; state < field_.width(variable); ++state) scratch_[state] = noise * random.uniform();
      set_belief(variable, scratch_.data());
    }
  }

  void concentrate(std::span<const State> states) noexcept {
    std::fill(beliefs_.begin(), beliefs_.end(), 0);
    for (Index variable = 0; variable < field_.variable_count; ++variable)
      beliefs_[field_.first_state(variable) + states[variable]] = 1;
    blocks_.concentrate(states);
  }

  [[nodiscard]] PlainVector<State> modes() const {
    PlainVector<State> states(field_.variable_count);
    for (Index variable = 0; variable < states.size(); ++variable) {
      const double* const belief = belief_of(variable);
      states[variable] =
          static_cast<State>(std::max_element(belief, belief + field_.states(variable)) - belief);
    }
    return states;
  }

  /// Returns the largest change of a belief.
  SEPSET_NOINLINE double sweep() {
    auto change = P::broadcast(0);
    for (const Index variable : sites_) {
      double local[2];
      double* const sums = Width == dynamic ? scratch_.data() : local;
      expected_energies(variable, sums, [](const Link& /*link*/) { return true; });
      change = P::max(change, set_belief(variable, sums));
    }
    const auto outer_field = [&](Index variable) {
      expected_energies(variable, scratch_.data(), [&](const Link& link) {
        return !blocks_.is_inner(variable, link) && !blocks_.is_tied(variable, link);
      });
      return scratch_.data();
    };
    return std::max(P::max_lane(change), blocks_.update(energies_.data(), outer_field));
  }

  /// The entropy less the expected energy.
  [[nodiscard]] SEPSET_NOINLINE double lower_bound() {
    double bound = blocks_.own_bounds() - problem_.constant;
    for (Index variable = 0; variable < field_.variable_count; ++variable) {
      double* const sums = scratch_.data();
      expected_energies(variable, sums, [&](const Link& link) {
        return counts(variable, link) && !blocks_.is_compound(link.other);
      });
      for (State state = 0; state < field_.states(variable); ++state) {
        const double belief = belief_of(variable)[state];
        if (belief == 0) continue;
        bound -= belief * (blocks_.holds(variable)
                               ? sums[state]
                               : sums[state] + problem_.unary_of(variable)[state] + std::log(belief));
      }
    }
    double energy = 0;
    for (Index factor = field_.variable_count; factor < field_.node_count(); ++factor) {
      if (blocks_.is_compound(factor)) blocks_.add_expectation(factor, dynamic, energies_.data(), &energy);
    }
    return bound - energy;
  }

 private:
  [[nodiscard]] const double* belief_of(Index variable) const noexcept {
    return &beliefs_[field_.first_state(variable)];
  }

  [[nodiscard]] bool joins_free_variables(Index variable, const Link& link) const noexcept {
    const auto is_other = [&](const Link& end) { return end.other != variable && problem_.is_free(end.other); };
    return field_.is_variable(link.other)
               ? is_other(link)
               : std::any_of(field_.links_of(link.other).begin(), field_.links_of(link.other).end(), is_other);
  }

  /// Whether this link is the one that counts its factor: that of the first free variable, unless a block does.
  [[nodiscard]] bool counts(Index variable, const Link& link) const noexcept {
    const auto comes_first = [&](const Link& end) {
      return problem_.is_free(end.other) == problem_.is_free(variable) ? end.other < variable
                                                                       : problem_.is_free(end.other);
    };
    if (blocks_.is_inner(variable, link)) return false;
    return field_.is_variable(link.other) ? !comes_first(link)
                                          : std::none_of(field_.links_of(link.other).begin(),
                                                         field_.links_of(link.other).end(), comes_first);
  }

  template <typename Wanted>
  SEPSET_INLINE void expected_energies(Index variable, double* sums, const Wanted& is_wanted) {
    const std::size_t width = P::padded(field_.width(variable));
    P::map(sums, width, [] { return P::broadcast(0); });
    double local[2];
    double* const term = Width == dynamic ? scratch_.data() + field_.largest_width : local;
    for (const Link& link : field_.links_of(variable)) {
      if (!is_wanted(link)) continue;
      if (!field_.is_variable(link.other)) {
        P::map(
            sums, width, [](auto a, auto b) { return P::plus(a, b); }, sums, wide_expectation(variable, link));
        continue;
      }
      const PairFunction& pair = field_.pair_functions[link.detail ^ 1U];
      const double* const rows = energies_.data() + pair.first;
      if (Width == dynamic && pair.form == PairFunction::Form::potts && !pair.has_zeros) {
        const auto apart = P::broadcast(rows[1]);
        P::map(
            sums, width,
            [&](auto sum, auto same) { return P::multiply_add(apart, P::minus(P::one(), same), sum); }, sums,
            belief_of(link.other));
      } else {
        combine_rows<SumProduct, Width>(pair, rows, belief_of(link.other), term);
        P::map(
            sums, width, [](auto a, auto b) { return P::plus(a, b); }, sums, term);
      }
    }
  }

  SEPSET_NOINLINE const double* wide_expectation(Index variable, const Link& link) {
    const WideFunction& function = field_.function_of(link.other);
    double* const in = scratch_.data() + 2 * std::size_t{field_.largest_width};
    double* const out = in + field_.largest_inbox;
    double* const own = out + function.offsets[link.detail];
    std::fill_n(own, field_.width(variable), 0);
    if (blocks_.is_compound(link.other)) {
      blocks_.add_expectation(link.other, field_.first_state(variable), energies_.data(), own);
      return own;
    }
    const Index* offset = function.offsets.data();
    for (const Link& member : field_.links_of(link.other))
      P::map(
          in + *offset++, field_.width(member.other), [](auto belief) { return belief; },
          belief_of(member.other));
    dense_messages<SumProduct>(function, energies_.data() + function.table, in, out,
                               out + field_.largest_inbox);
    return own;
  }

  /// From the unary energies and these, which it overwrites. Returns the changes.
  SEPSET_INLINE typename P::Type set_belief(Index variable, double* energies) noexcept {
    const std::size_t width = P::padded(field_.width(variable));
    P::map(
        energies, width, [](auto a, auto b) { return P::plus(a, b); }, energies, problem_.unary_of(variable));
    P::to_weights(energies, energies, width);
    const auto total = P::broadcast(P::total(energies, width));
    double* const belief = &beliefs_[field_.first_state(variable)];
    auto change = P::broadcast(0);
    const auto replace = [&](auto weight, auto old) {
      weight = Eigen::internal::pdiv(weight, total);
      change = P::max(change, P::distance(weight, old));
      return weight;
    };
    P::map(belief, width, replace, energies, belief);
    return change;
  }

  const Problem& problem_;
  const Field& field_;
  PlainVector<double> beliefs_;
  BlockBeliefs<> blocks_;
  PlainVector<double> scratch_;
  PlainVector<double> energies_;
  PlainVector<Index> sites_;  // The free variables that are in no block.
  bool is_exact_ = true;
  bool has_outer_zeros_ = false;
};

}  // namespace sepset::approximate
