#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/puller.hpp"
#include "sepset/infer/approximate/sites.hpp"

namespace sepset {

/// The options of `Trws`.
struct TrwsOptions {
  /// Converged means that an iteration raised the bound by less than this share of it.
  double tolerance = 1e-7;
  /// Each is a pass forwards and one backwards.
  std::size_t max_iterations = 200;
  /// For factors that must be expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// Its value is the lower bound on the energy, which never falls.
  ProgressCallback progress{};
};

namespace approximate {

struct BoundFigures {
  double energy_lower_bound = forbidden;
};

/// Kolmogorov's sequential tree-reweighted message passing, in his form for factors of any width.
template <std::size_t Width>
class TrwsRun {
  using P = kernel::StatePack<MinSum, Width>;
  using Pull = Puller<MinSum, Width>;

 public:
  explicit TrwsRun(const Problem& problem)
      : problem_(problem),
        field_(problem.field),
        puller_(field_),
        told_(field_.message_size()),
        replies_(field_.largest_inbox + 2 * std::size_t{field_.largest_width}) {}

  Findings<BoundFigures> run(const TrwsOptions& options) {
    Findings<BoundFigures> findings{.figures = {-forbidden}};
    double& bound = findings.figures.energy_lower_bound;
    Outcome& outcome = findings.outcome;
    double least = forbidden;
    for (bool goes = true; goes;) {
      pass<true>();
      const double previous = std::exchange(bound, std::max(bound, problem_.constant + pass<false>()));
      outcome.converged = bound - previous <= options.tolerance * std::abs(bound - problem_.constant);
      goes = goes_on(options.progress, ++outcome.iterations, bound) && !outcome.converged &&
             outcome.iterations < options.max_iterations;
      // Reading states out costs as much as a pass, so it is done less and less often.
      if (goes && outcome.iterations % std::bit_ceil(outcome.iterations / 4 + 1) != 0) continue;
      PlainVector<State> states = read_states();
      if (!goes && least == forbidden && !make_possible(problem_, states, 0)) return {.is_impossible = true};
      double energy = problem_.energy(states);
      if (!goes && energy < forbidden) {
        polish(problem_, states);
        energy = problem_.energy(states);
      }
      if (energy < least) findings.states = std::move(states);
      least = std::min(least, energy);
      outcome.is_exact =
          least < forbidden && least - bound <= 1e-12 * (1 + std::abs(least) + std::abs(problem_.constant));
      goes = goes && !outcome.is_exact;
    }
    bound = std::min(bound, least);
    return findings;
  }

 private:
  /// Whether a factor has variables before and after this one.
  struct Sides {
    bool before = false;
    bool after = false;
  };

  template <bool Forward>
  [[nodiscard]] SEPSET_INLINE Sides sides_of(Index variable, const Link& link) const noexcept {
    if (field_.is_variable(link.other))
      return {(link.other < variable) == Forward, (link.other < variable) != Forward};
    Sides sides;
    for (const Link& member : field_.links_of(link.other)) {
      if (member.other != variable) ((member.other < variable) == Forward ? sides.before : sides.after) = true;
    }
    return sides;
  }

  /// Returns the bound: a factor's least energy is zero once its last variable has pulled, which leaves the
  /// variables' least energies.
  template <bool Forward>
  SEPSET_NOINLINE double pass() {
    double bound = 0;
    double* const total = replies_.data();
    for (Index step = 0; step < field_.variable_count; ++step) {
      const Index variable = Forward ? step : field_.variable_count - 1 - step;
      const std::span<const Link> links = field_.links_of(variable);
      const std::size_t width = P::padded(field_.width(variable));
      double* const reply = total + field_.largest_width;
      P::map(
          total, width, [](auto energy) { return energy; }, problem_.unary_of(variable));
      std::size_t before = 0;
      std::size_t after = 0;
      for (std::size_t slot = 0; slot < links.size(); ++slot) {
        const Sides sides = sides_of<Forward>(variable, links[slot]);
        double* const told = &told_[puller_.place(variable, slot, links[slot])];
        if (sides.before) {
          puller_.pull(variable, links[slot], told_.data(), reply, [&](std::size_t i, auto energies) {
            P::store(told + i, Eigen::internal::pnegate(energies));
            P::store(total + i, P::plus(P::load(total + i), energies));
          });
        } else {
          P::map(
              total, width, [](auto sum, auto own) { return P::minus(sum, own); }, total, told);
        }
        before += sides.before ? 1 : 0;
        after += sides.after ? 1 : 0;
      }
      const double least = P::total(total, width);
      bound += least;
      const auto share = P::broadcast(1 / static_cast<double>(std::max<std::size_t>({1, before, after})));
      const auto hand_on = [&](auto sum, auto own) {
        return P::min(P::plus(P::times(share, P::minus(sum, P::broadcast(least))), own),
                      P::broadcast(Pull::ceiling));
      };
      for (std::size_t slot = 0; slot < links.size(); ++slot) {
        double* const told = &told_[puller_.place(variable, slot, links[slot])];
        if (sides_of<Forward>(variable, links[slot]).after) P::map(told, width, hand_on, total, told);
      }
    }
    return bound;
  }

  /// After a backward pass: each variable's best state, given those before and the messages of those after.
  SEPSET_NOINLINE PlainVector<State> read_states() {
    PlainVector<State> states(field_.variable_count);
    double* const total = replies_.data();
    double* const reply = total + field_.largest_width;
    double* const inbox = reply + field_.largest_width;
    for (Index variable = 0; variable < states.size(); ++variable) {
      const std::span<const Link> links = field_.links_of(variable);
      const std::size_t width = P::padded(field_.width(variable));
      P::map(
          total, width, [](auto energy) { return energy; }, problem_.unary_of(variable));
      for (std::size_t slot = 0; slot < links.size(); ++slot) {
        const Link& link = links[slot];
        if (field_.is_variable(link.other) && link.other > variable) {
          P::map(
              total, width, [](auto sum, auto own) { return P::minus(sum, own); }, total,
              &told_[puller_.place(variable, slot, link)]);
          continue;
        }
        if (!field_.is_variable(link.other)) {
          clamp_earlier(variable, link.other, states, inbox);
          puller_.pull_wide(variable, link, inbox, reply);
        }
        const double* const energies =
            field_.is_variable(link.other) ? field_.row(link.detail ^ 1U, states[link.other]) : reply;
        P::map(
            total, width,
            [](auto sum, auto energy) { return P::plus(sum, P::min(energy, P::broadcast(1e12))); }, total,
            energies);
      }
      states[variable] = least_state(total, field_.states(variable));
    }
    return states;
  }

  void clamp_earlier(Index variable, Index factor, std::span<const State> states,
                     double* inbox) const noexcept {
    const double* told = &told_[field_.nodes[factor].inbox];
    for (const Link& member : field_.links_of(factor)) {
      for (State state = 0; state < field_.width(member.other); ++state, ++told)
        *inbox++ = member.other >= variable ? *told : state == states[member.other] ? 0 : forbidden;
    }
  }

  const Problem& problem_;
  const Field& field_;
  Pull puller_;
  PlainVector<double> told_;  // The negative of what each factor has handed to each variable.
  PlainVector<double> replies_;
};

}  // namespace approximate

/// An assignment with a bound on how much better any other can be. It is exact if the two meet.
template <std::floating_point T>
class BoundedSolution : public Solution<T> {
 public:
  using Solution<T>::Solution;

  [[nodiscard]] double energy_lower_bound() const noexcept { return figures_.energy_lower_bound; }
  [[nodiscard]] double log_value_upper_bound() const noexcept { return -energy_lower_bound(); }

 private:
  friend approximate::Access;
  approximate::BoundFigures figures_;
};

/// TRW-S: the MPE by ascent on the dual of its linear relaxation, along the model's order of variables.
/// An iteration costs about one sweep of belief propagation.
template <FloatingModel Model = BayesianNetwork<>>
class Trws : public approximate::Engine<Trws<Model>, Model, TrwsOptions, void,
                                        BoundedSolution<typename Model::Scalar>> {
  using Base = typename Trws::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit Trws(const Model& model, TrwsOptions options = {}) : Base(model, std::move(options)) {
    approximate::require_stopping_rule(this->options());
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::tables_for_maxima); }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      return approximate::TrwsRun<Width>{problem}.run(this->options());
    });
  }
};

}  // namespace sepset
