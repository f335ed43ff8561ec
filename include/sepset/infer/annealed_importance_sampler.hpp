#pragma once

#include <algorithm>
#include <utility>

#include "sepset/infer/approximate/sites.hpp"
#include "sepset/infer/approximate/weighted_tally.hpp"

namespace sepset {

/// The options of `AnnealedImportanceSampler`.
struct AnnealedImportanceOptions {
  /// Independent runs.
  std::size_t samples = 400;
  /// The Gibbs sweeps of each run. More of them lower the variance of the weights.
  std::size_t sweeps = 1000;
  std::uint64_t seed = 0;
  Scope targets{};
  /// For factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// Zero means all. Answers do not depend on it.
  unsigned threads = 0;
  /// Its value is the effective sample size.
  ProgressCallback progress{};
};

namespace approximate {

/// One run from the unary factors alone to the whole model. Returns the log of its weight.
/// Zeros are a finite penalty until the end, so that a run can start anywhere.
template <std::size_t Width>
SEPSET_NOINLINE double anneal_sample(const Problem& problem, std::size_t sweeps, RandomStream random,
                                     std::span<State> states) {
  const Field& field = problem.field;
  const double penalty = problem.soft_penalty();
  Sites<Width> sites{problem};
  PlainVector<double> weights(field.largest_width);
  double log_weight = 0;
  for (Index variable = 0; variable < field.variable_count; ++variable) {
    using P = kernel::StatePack<SumProduct, Width>;
    P::to_weights(weights.data(), problem.unary_of(variable), field.width(variable));
    log_weight += std::log(P::total(weights.data(), field.width(variable)));
    states[variable] = pick_state<Width>(weights.data(), field.states(variable), random.uniform());
  }
  double energy = problem.shared_energy(states, penalty);
  double coupling = 0;
  for (std::size_t sweep = 1; sweep <= sweeps; ++sweep) {
    const double share = static_cast<double>(sweep) / static_cast<double>(sweeps);
    log_weight -= (share * share - std::exchange(coupling, share * share)) * energy;
    for (Index variable = 0; variable < field.variable_count; ++variable) {
      if (!problem.is_free(variable)) continue;
      const double* const shared = sites.interactions(variable, states.data(), penalty);
      const State state = sites.draw_tempered(variable, shared, 1, coupling, random.uniform());
      energy += shared[state] - shared[std::exchange(states[variable], state)];
    }
    // A running sum keeps the rounding error of the largest energy that it has passed through.
    if (penalty > 1e6) energy = problem.shared_energy(states, penalty);
  }
  return problem.shared_energy(states) == forbidden ? -forbidden : log_weight;
}

}  // namespace approximate

/// Neal's annealed importance sampling, for the log partition function of undirected models. It only evaluates
/// factors. `infer` throws `SearchFailed` if the evidence is possible but every run ends on a zero.
template <FloatingModel Model = BayesianNetwork<>>
class AnnealedImportanceSampler
    : public approximate::Engine<AnnealedImportanceSampler<Model>, Model, AnnealedImportanceOptions,
                                 WeightedPosterior<typename Model::Scalar>, void> {
  using Base = typename AnnealedImportanceSampler::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit AnnealedImportanceSampler(const Model& model, AnnealedImportanceOptions options = {})
      : Base(model, std::move(options)) {
    approximate::require_option(this->options().samples > 0, "samples", "at least 1", 0);
    approximate::require_option(this->options().sweeps > 0, "sweeps", "at least 1", 0);
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned threads) const {
    constexpr std::size_t round = 16;
    const AnnealedImportanceOptions& options = this->options();
    approximate::WeightedTally<> tally{problem};
    approximate::SampleBatch batch;
    do {
      batch.reset(problem.field, std::min(round, options.samples - tally.count()));
      parallel_for(batch.size, threads, [&](std::size_t run, std::size_t end) {
        PlainVector<State> states(problem.field.variable_count);
        for (; run < end; ++run) {
          batch.log_weights[run] = approximate::with_width(problem.field, [&]<std::size_t Width>() {
            return approximate::anneal_sample<Width>(
                problem, options.sweeps, RandomStream{options.seed}.substream(tally.count() + run), states);
          });
          for (Index variable = 0; variable < states.size(); ++variable)
            batch.column(variable)[run] = states[variable];
        }
      });
      tally.add(batch, 1);
    } while (approximate::goes_on(options.progress, tally.count(), tally.effective_size()) &&
             tally.count() < options.samples);
    return tally.findings();
  }
};

}  // namespace sepset
