#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "sepset/infer/approximate/chain_statistics.hpp"
#include "sepset/infer/approximate/engine.hpp"
#include "sepset/infer/sampled_posterior.hpp"
#include "sepset/infer/scans.hpp"

namespace sepset {

/// The options of `GibbsSampler`.
struct GibbsOptions {
  /// The sweeps that each chain counts.
  std::size_t samples = 10'000;
  /// The sweeps that it makes before those.
  std::size_t burn_in = 1000;
  /// The first starts at a mode, the second with every variable one state on, and the others at random. One
  /// chain alone never counts as converged.
  unsigned chains = 4;
  std::uint64_t seed = 0;
  /// Sets of variables to draw jointly and exactly. They may overlap.
  std::vector<Scope> blocks{};
  /// Whether to add blocks around factors with zeros, which can freeze single variables.
  bool blocks_zeros = true;
  Scope targets{};
  /// For each block, and for factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// Zero means all. Answers do not depend on it.
  unsigned threads = 0;
  /// Its value is the share of the sweeps that is done.
  ProgressCallback progress{};
};

namespace approximate {

inline void require_chains(const GibbsOptions& options) {
  const auto sweeps = static_cast<double>(options.samples) + static_cast<double>(options.burn_in);
  require_option(options.samples > 0 && sweeps <= 1e10, "samples", "at least 1, and at most 10^10 with burn_in",
                 static_cast<double>(options.samples));
  require_option(options.chains > 0, "chains", "at least 1", 0);
}

inline bool have_mixed(const SampleFigures& figures) noexcept {
  return figures.r_hat <= 1.05 && figures.effective_sample_size >= least_effective_samples;
}

/// The chains of one query.
template <typename Scan, std::size_t Width, Factor Wide = Chain>
class ChainEnsemble {
 public:
  ChainEnsemble(const Problem& problem, const GibbsOptions& options, const IndexLists& given_blocks)
      : problem_(problem), options_(options), setting_{problem, unary_weights<Width>(problem), {}} {
    Blocking<Wide> blocking{problem, true};
    for (Index block = 0; block < given_blocks.size(); ++block) blocking.add_given(given_blocks[block]);
    if (options.blocks_zeros) blocking.cover_zeros();
    blocking.merge_small_blocks();
    for (Index block = 0; block < blocking.blocks.size(); ++block)
      blocks_.emplace_back(problem, blocking.blocks[block], options.memory_limit);
    for (Index variable = 0; variable < problem.field.variable_count; ++variable) {
      if (problem.is_free(variable) && !blocking.is_blocked(variable)) setting_.sites.push_back(variable);
    }
  }

  Findings<SampleFigures> run(const Scan& scan, unsigned threads) {
    if (!start_chains(scan, threads)) return {.is_impossible = true};
    constexpr bool shares_threads = requires { requires Scan::shares_threads; };
    const std::size_t total = options_.burn_in + options_.samples;
    const std::size_t round = std::clamp<std::size_t>(
        200'000 / (problem_.field.links.size() + problem_.unary.size() + 1) / (1 + 10 * blocks_.size()), 1,
        1000);
    std::size_t done = 0;
    do {
      const std::size_t end = std::min(done + round, total);
      parallel_for(members_.size(), shares_threads ? 1 : threads, [&](std::size_t first, std::size_t last) {
        for (; first < last; ++first) advance(members_[first], done, end);
      });
      done = end;
    } while (goes_on(options_.progress, done, static_cast<double>(done) / static_cast<double>(total)) &&
             done < total);
    return summarise(done);
  }

 private:
  // A cache line of its own, since each thread writes its chain's generator.
  struct alignas(64) Member {
    MarkovChain<Width> chain;
    Scan scan;
    VisitCounts counts;
    std::vector<typename ConditionedBlock<Wide>::Workspace> workspaces{};
  };

  bool start_chains(const Scan& scan, unsigned threads) {
    const Field& field = problem_.field;
    members_.reserve(options_.chains);
    for (unsigned number = 0; number < options_.chains; ++number) {
      RandomStream random = RandomStream{options_.seed}.substream(number);
      PlainVector<State> states(field.variable_count);
      for (Index variable = 0; number > 0 && variable < states.size(); ++variable)
        states[variable] = number == 1 ? (members_[0].chain.states()[variable] + 1) % field.states(variable)
                                       : random.below(field.states(variable));
      if (number == 0 && !make_possible(problem_, states, random())) return false;
      if (number == 0) polish(problem_, states);
      if (number > 0 && repair(problem_, states, random(), 50) != Feasibility::feasible) {
        states.assign(members_[0].chain.states());
        shares_a_start_ = true;
      }
      members_.push_back({{setting_, std::move(states), random, threads}, scan, VisitCounts{field}});
      for (const ConditionedBlock<Wide>& block : blocks_)
        members_.back().workspaces.push_back(block.make_workspace());
    }
    return true;
  }

  void advance(Member& member, std::size_t sweep, std::size_t end) const {
    for (; sweep < end; ++sweep) {
      member.scan.sweep(member.chain);
      for (std::size_t block = 0; block < blocks_.size(); ++block)
        blocks_[block].resample(member.chain.states(), member.workspaces[block],
                                RandomStream{member.chain.random()()});
      // The burn-in is counted too, for the sake of a run that is stopped during it.
      if (sweep == options_.burn_in) member.counts.clear();
      member.counts.add(member.chain.states());
    }
  }

  Findings<SampleFigures> summarise(std::size_t sweeps) {
    PlainVector<const VisitCounts*> counts;
    for (const Member& member : members_) counts.push_back(&member.counts);
    Findings<SampleFigures> findings{.beliefs = PlainVector<double>(problem_.unary.size())};
    SampleFigures& figures = findings.figures;
    figures.effective_sample_size = static_cast<double>(counts.size() * counts[0]->sweeps());
    PlainVector<double> variances(problem_.unary.size());
    for (std::size_t state = 0; state < variances.size(); ++state) {
      if (problem_.unary[state] == forbidden) continue;
      const StateStatistics statistics{counts, state};
      findings.beliefs[state] = statistics.mean;
      variances[state] = statistics.variance_of_mean;
      figures.r_hat = std::max(figures.r_hat, statistics.r_hat);
      figures.effective_sample_size = std::min(figures.effective_sample_size, statistics.effective_size);
    }
    figures.set_standard_errors(problem_, variances);
    // Chains from one start would agree even if zeros held them there.
    findings.outcome = {.converged = have_mixed(figures) && members_.size() > 1 && !shares_a_start_ &&
                                     sweeps > options_.burn_in,
                        .iterations = sweeps};
    return findings;
  }

  const Problem& problem_;
  const GibbsOptions& options_;
  ChainSetting setting_;
  std::vector<ConditionedBlock<Wide>> blocks_;
  std::vector<Member> members_;
  bool shares_a_start_ = false;
};

}  // namespace approximate

/// Marginals from several Markov chains, with their standard errors and a test of convergence. It only
/// evaluates factors, so they may be of any width. `infer` throws `SearchFailed` if it finds no possible start.
template <ApproximableModel Model = BayesianNetwork<>, ScanPolicy Scan = SystematicScan>
class GibbsSampler : public approximate::Engine<GibbsSampler<Model, Scan>, Model, GibbsOptions,
                                                ChainPosterior<typename Model::Scalar>, void> {
  using Base = typename GibbsSampler::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit GibbsSampler(const Model& model, GibbsOptions options = {}, Scan scan = {})
      : Base(model, std::move(options)),
        scan_(detail::make_shared<const Scan>(std::move(scan))),
        blocks_(approximate::index_blocks(this->options().blocks, this->variables())) {
    approximate::require_chains(this->options());
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::values); }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned threads) const {
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      return approximate::ChainEnsemble<Scan, Width>{problem, this->options(), blocks_}.run(*scan_, threads);
    });
  }

  std::shared_ptr<const Scan> scan_;  // A lambda cannot be assigned.
  IndexLists blocks_;
};

}  // namespace sepset
