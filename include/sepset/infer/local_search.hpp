#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/approximate/sites.hpp"
#include "sepset/model/evaluation.hpp"

// The MPE by changing one variable at a time. Both engines only evaluate factors, so those may be of any width.
namespace sepset {

/// The options of `Icm` and `AlphaExpansion`.
struct DescentOptions {
  /// Passes over all variables or, for alpha-expansion, all states.
  std::size_t max_iterations = 1000;
  /// By default, each variable's best state on its own. It is first changed as the evidence and zeros require.
  std::optional<Assignment> start{};
  /// For factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// Its value is the energy.
  ProgressCallback progress{};
};

/// The options of `SimulatedAnnealing`.
struct AnnealingOptions {
  std::size_t sweeps = 1000;
  /// The temperature falls geometrically between these. Zero chooses from the model's energies.
  double first_temperature = 0;
  double last_temperature = 0;
  std::uint64_t seed = 0;
  /// For factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// Its value is the least energy so far.
  ProgressCallback progress{};
};

namespace approximate {

/// Calls `improve(states)` from a possible start until it returns false.
template <typename Improve>
Findings<NoFigures> descend(const Problem& problem, const DescentOptions& options, const Improve& improve) {
  Findings<NoFigures> findings{.states = problem.greedy_states()};
  if (options.start)
    std::ranges::copy(detail::states_for(*options.start, problem.evidence.variables()),
                      findings.states.begin());
  if (!make_possible(problem, findings.states, 0)) return {.is_impossible = true};
  Outcome& outcome = findings.outcome;
  while (!outcome.converged && outcome.iterations < options.max_iterations) {
    outcome.converged = !improve(findings.states);
    ++outcome.iterations;
    if (options.progress && !options.progress({outcome.iterations, problem.energy(findings.states)})) break;
  }
  return findings;
}

/// The mean gap between a variable's best and second best states, given these states of the others.
template <std::size_t Width>
double typical_gap(const Problem& problem, Sites<Width>& sites, std::span<State> states) {
  const double penalty = 0.5 * problem.field.highest_energy + 8;
  double sum = 0;
  double count = 0;
  for (Index variable = 0; variable < problem.field.variable_count; ++variable) {
    if (!problem.is_free(variable)) continue;
    const double* const shared = sites.interactions(variable, states.data(), penalty);
    double best = forbidden;
    double second = forbidden;
    for (State state = 0; state < problem.field.states(variable); ++state) {
      const double energy = shared[state] + problem.unary_of(variable)[state];
      second = std::min(second, std::max(best, energy));
      best = std::min(best, energy);
    }
    sum += second - best;
    ++count;
  }
  return sum > 0 ? sum / count : 1;
}

template <std::size_t Width>
Findings<NoFigures> anneal(const Problem& problem, const AnnealingOptions& options) {
  Findings<NoFigures> best{.states = problem.greedy_states()};
  if (!make_possible(problem, best.states, options.seed)) return {.is_impossible = true};
  polish(problem, best.states);
  double least = problem.energy(best.states);
  PlainVector<State> states = best.states;
  Sites<Width> sites{problem};
  RandomStream random{options.seed};
  const double penalty = problem.soft_penalty();
  const double first =
      options.first_temperature > 0 ? options.first_temperature : typical_gap(problem, sites, states);
  const double last = options.last_temperature > 0 ? options.last_temperature : first / 100;
  const auto keep_if_better = [&] {
    const double energy = problem.energy(states);
    if (energy < least) best.states = states;
    least = std::min(least, energy);
  };
  std::size_t& sweep = best.outcome.iterations;
  do {
    const double coldness =
        std::pow(first / last, static_cast<double>(sweep + 1) / static_cast<double>(options.sweeps)) / first;
    for (Index variable = 0; variable < states.size(); ++variable) {
      if (!problem.is_free(variable)) continue;
      const double* const shared = sites.interactions(variable, states.data(), penalty);
      states[variable] = sites.draw_tempered(variable, shared, coldness, coldness, random.uniform());
    }
    keep_if_better();
  } while (goes_on(options.progress, ++sweep, least) && sweep < options.sweeps);
  if (repair(problem, states, options.seed, 50) == Feasibility::feasible) {
    polish(problem, states);
    keep_if_better();
  }
  polish(problem, best.states);
  best.outcome.converged = sweep == options.sweeps;
  return best;
}

}  // namespace approximate

/// Iterated conditional modes: each variable takes its best state given the others, until none changes.
template <FloatingModel Model = BayesianNetwork<>>
class Icm
    : public approximate::Engine<Icm<Model>, Model, DescentOptions, void, Solution<typename Model::Scalar>> {
  using Base = typename Icm::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry.
  explicit Icm(const Model& model, DescentOptions options = {}) : Base(model, std::move(options)) {
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      approximate::Sites<Width> sites{problem};
      return approximate::descend(problem, this->options(),
                                  [&](std::span<State> states) { return sites.improve(states) > 0; });
    });
  }
};

/// Gibbs sweeps at a falling temperature, which may pass through forbidden entries. The answer is the best
/// possible assignment that it met, and no worse than that of `Icm`. Converged means only that it was not
/// stopped.
template <FloatingModel Model = BayesianNetwork<>>
class SimulatedAnnealing : public approximate::Engine<SimulatedAnnealing<Model>, Model, AnnealingOptions, void,
                                                      Solution<typename Model::Scalar>> {
  using Base = typename SimulatedAnnealing::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit SimulatedAnnealing(const Model& model, AnnealingOptions options = {})
      : Base(model, std::move(options)) {
    const AnnealingOptions& own = this->options();
    approximate::require_option(own.sweeps > 0, "sweeps", "at least 1", 0);
    approximate::require_option(SumProduct::is_valid(own.first_temperature), "first_temperature",
                                "finite and at least 0", own.first_temperature);
    approximate::require_option(SumProduct::is_valid(own.last_temperature), "last_temperature",
                                "finite and at least 0", own.last_temperature);
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_assignment(const approximate::Problem& problem) const {
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      return approximate::anneal<Width>(problem, this->options());
    });
  }
};

}  // namespace sepset
