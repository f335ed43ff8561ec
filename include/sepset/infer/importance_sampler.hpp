#pragma once

#include <algorithm>
#include <utility>

#include "sepset/infer/proposals.hpp"

namespace sepset {

/// The options of `ImportanceSampler`.
struct ImportanceOptions {
  std::size_t samples = 100'000;
  std::uint64_t seed = 0;
  Scope targets{};
  /// For the proposal's tables.
  std::size_t memory_limit = default_memory_limit;
  /// Zero means all. Answers do not depend on it.
  unsigned threads = 0;
  /// Its value is the effective sample size.
  ProgressCallback progress{};
};

/// Marginals and P(e) from independent, weighted samples. It suits Bayesian networks with little or likely
/// evidence. `infer` throws `SearchFailed` if the evidence is possible but every weight is zero.
template <FloatingModel Model = BayesianNetwork<>, ProposalPolicy Proposal = EpisBn>
class ImportanceSampler
    : public approximate::Engine<ImportanceSampler<Model, Proposal>, Model, ImportanceOptions,
                                 WeightedPosterior<typename Model::Scalar>, void> {
  using Base = typename ImportanceSampler::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit ImportanceSampler(const Model& model, ImportanceOptions options = {}, Proposal proposal = {})
      : Base(model, std::move(options)), proposal_(std::move(proposal)) {
    approximate::require_option(this->options().samples > 0, "samples", "at least 1", 0);
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::tables_for_sums); }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned threads) const {
    const ImportanceOptions& options = this->options();
    approximate::ProposalTables<> tables{problem, options.memory_limit};
    for (const Index variable : tables.order()) tables.condition_on(variable, problem.unary_of(variable));
    proposal_.prepare(tables);
    tables.commit();
    approximate::WeightedTally<> tally{problem};
    approximate::SampleBatch batch;
    std::size_t drawn = 0;
    const auto draw = [&](std::size_t count, bool counts) {
      batch.reset(problem.field, count);
      tables.draw(batch, options.seed, std::exchange(drawn, drawn + count), threads);
      if (counts) tally.add(batch, threads);
      return approximate::goes_on(options.progress, drawn, tally.effective_size());
    };
    const std::size_t batch_size = approximate::SampleBatch::size_for(problem.field);
    bool goes = true;
    if constexpr (requires { proposal_.stages; }) {
      const std::size_t size = std::clamp<std::size_t>(proposal_.stage_size, 1, 64 * batch_size);
      for (std::size_t stage = 0; goes && stage < proposal_.stages && tally.count() < options.samples;
           ++stage) {
        goes = draw(Proposal::keeps_stages ? std::min(size, options.samples - tally.count()) : size,
                    Proposal::keeps_stages);
        if (!goes && tally.count() == 0) tally.add(batch, threads);
        proposal_.adapt(tables, batch, stage);
        tables.commit();
      }
    }
    while (goes && tally.count() < options.samples)
      goes = draw(std::min(batch_size, options.samples - tally.count()), true);
    return tally.findings();
  }

  Proposal proposal_;
};

}  // namespace sepset
