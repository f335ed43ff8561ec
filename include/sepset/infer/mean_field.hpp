#pragma once

#include <utility>
#include <vector>

#include "sepset/infer/approximate/blocking.hpp"
#include "sepset/infer/approximate/coordinate_ascent.hpp"
#include "sepset/infer/approximate/engine.hpp"

namespace sepset {

/// The options of `MeanField`.
struct MeanFieldOptions {
  /// Converged means that a sweep changed no marginal by more than this.
  double tolerance = 1e-9;
  /// Sweeps, for each start.
  std::size_t max_iterations = 1000;
  /// Further runs from random starts. The one with the highest bound is the answer.
  unsigned restarts = 0;
  std::uint64_t seed = 0;
  /// Disjoint sets of variables that stay dependent, each cheap enough for exact inference.
  std::vector<Scope> blocks{};
  /// Whether to add blocks around factors with zeros, which independent variables can meet only by being
  /// certain.
  bool blocks_zeros = true;
  Scope targets{};
  /// For each block, and for factors that are expanded to tables.
  std::size_t memory_limit = default_memory_limit;
  /// For batches; zero means all.
  unsigned threads = 0;
  /// Its value is the lower bound, which never falls within a run. It doubles the cost of a sweep.
  ProgressCallback progress{};
};

namespace approximate {

struct MeanFieldFigures {
  double lower_bound = -forbidden;
  double residual = 0;
};

/// Makes the beliefs certain of a possible assignment, which mean field on a softened model suggests.
/// From there on they avoid every zero. Returns false if there is none.
template <std::size_t Width>
bool start_clear_of_zeros(CoordinateAscent<Width>& ascent, const Problem& problem, std::uint64_t seed) {
  for (const double penalty : {2.0, 5.0, problem.soft_penalty()}) {
    ascent.set_penalty(penalty);
    for (int sweep = 0; sweep < 10 && ascent.sweep() > 1e-3;) ++sweep;
  }
  ascent.set_penalty(CoordinateAscent<Width>::hard_penalty);
  PlainVector<State> states = ascent.modes();
  if (ascent.is_impossible() || !make_possible(problem, states, seed)) return false;
  polish(problem, states);
  ascent.concentrate(states);
  return true;
}

template <std::size_t Width>
Findings<MeanFieldFigures> run_mean_field(const Problem& problem, const MeanFieldOptions& options,
                                          const IndexLists& blocks) {
  CoordinateAscent<Width> ascent{problem, blocks, options.memory_limit};
  Findings<MeanFieldFigures> best;
  std::size_t iterations = 0;
  bool goes = true;
  for (unsigned start = 0; goes && start <= (ascent.is_exact() ? 0 : options.restarts); ++start) {
    RandomStream random = RandomStream{options.seed}.substream(start);
    // Even the first start is a little uneven, or a symmetric model would stay on its saddle point.
    ascent.scatter(random, start == 0 ? 0.01 : 6);
    if (ascent.has_outer_zeros() && !start_clear_of_zeros(ascent, problem, random()))
      return {.is_impossible = true};
    double residual = forbidden;
    for (std::size_t sweep = 0; goes && sweep < options.max_iterations && residual > options.tolerance;
         ++sweep) {
      residual = ascent.sweep();
      if (ascent.is_impossible()) return {.is_impossible = true};
      ++iterations;
      goes = !options.progress || options.progress({iterations, ascent.lower_bound()});
    }
    const double bound = ascent.lower_bound();
    if (start > 0 && bound <= best.figures.lower_bound) continue;
    best = {{bound, residual},
            {ascent.is_exact(), residual <= options.tolerance},
            false,
            PlainVector<double>(ascent.beliefs())};
  }
  best.outcome.iterations = iterations;
  return best;
}

}  // namespace approximate

/// The marginals of mean field, which tend to be too certain.
template <std::floating_point T>
class MeanFieldPosterior : public Approximation<T> {
 public:
  using Approximation<T>::Approximation;

  /// The ELBO: never above the log partition function, or log P(e), converged or not.
  [[nodiscard]] double log_partition_lower_bound() const noexcept { return figures_.lower_bound; }
  /// The largest change of a marginal in the last sweep.
  [[nodiscard]] double residual() const noexcept { return figures_.residual; }

 private:
  friend approximate::Access;
  approximate::MeanFieldFigures figures_;
};

/// The product of independent variables and blocks that is locally closest to the posterior, in KL(q || p).
/// On a model with zeros, `infer` throws `SearchFailed` if it finds no possible assignment to start from.
template <ApproximableModel Model = BayesianNetwork<>>
class MeanField : public approximate::Engine<MeanField<Model>, Model, MeanFieldOptions,
                                             MeanFieldPosterior<typename Model::Scalar>, void> {
  using Base = typename MeanField::Engine;

 public:
  /// Throws `InvalidModel` for a missing table or an invalid entry, and `InvalidArgument` for an option.
  explicit MeanField(const Model& model, MeanFieldOptions options = {})
      : Base(model, std::move(options)),
        blocks_(approximate::index_blocks(this->options().blocks, this->variables())) {
    approximate::require_stopping_rule(this->options());
    VertexFlags is_taken(this->variables().size());
    for (const Scope& block : this->options().blocks) {
      for (const Variable<>& variable : block) {
        if (is_taken[variable.index()]++ != 0)
          detail::fail<InvalidArgument>({"variable '", variable.name(), "' is in two blocks of a mean field"});
      }
    }
    load(model);
  }

 private:
  friend Base;

  void load(const Model& model) { this->load_field(model, approximate::Need::tables_for_sums); }

  [[nodiscard]] auto find_marginals(const approximate::Problem& problem, unsigned /*threads*/) const {
    approximate::Blocking<> blocking{problem, false};
    for (Index block = 0; block < blocks_.size(); ++block) blocking.add_given(blocks_[block]);
    if (this->options().blocks_zeros) blocking.cover_zeros();
    blocking.merge_small_blocks();
    return approximate::with_width(problem.field, [&]<std::size_t Width>() {
      return approximate::run_mean_field<Width>(problem, this->options(), blocking.blocks);
    });
  }

  IndexLists blocks_;
};

}  // namespace sepset
