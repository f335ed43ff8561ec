#pragma once

#include <optional>
#include <ostream>
#include <utility>

#include "sepset/infer/belief_propagation.hpp"
#include "sepset/infer/gaussian/chains.hpp"
#include "sepset/infer/gaussian/engine.hpp"
#include "sepset/infer/gaussian/propagation.hpp"
#include "sepset/infer/mean_field.hpp"

// The approximate engines for Gaussian networks and fields. Changes are measured in standard deviations.
namespace sepset {

/// Approximate moments.
class GaussianApproximation : public approximate::Labelled, public gaussian::RealMarginals {
 public:
  using RealMarginals::RealMarginals;

  /// Prints how far to trust it, and each target's moments.
  friend std::ostream& operator<<(std::ostream& out, const GaussianApproximation& approximation) {
    approximation.print_label(out);
    return out << static_cast<const gaussian::RealMarginals&>(approximation);
  }

 private:
  friend approximate::Access;
};

/// If it has converged, the means are exact. The variances are so only on a forest.
class GaussianBeliefs : public GaussianApproximation {
 public:
  using GaussianApproximation::GaussianApproximation;

  /// The largest change of a message in the last sweep.
  [[nodiscard]] double residual() const noexcept { return figures_.residual; }
  /// The Bethe approximation.
  [[nodiscard]] double log_partition_estimate() const noexcept { return figures_.log_partition; }

 private:
  friend approximate::Access;
  approximate::PropagationFigures figures_;
};

/// If it has converged, the means are exact. Each variance is that given all other variables, so too small.
class GaussianMeanField : public GaussianApproximation {
 public:
  using GaussianApproximation::GaussianApproximation;

  /// The largest move of a mean in the last sweep.
  [[nodiscard]] double residual() const noexcept { return figures_.residual; }
  /// It holds whether or not the run converged.
  [[nodiscard]] double log_partition_lower_bound() const noexcept { return figures_.lower_bound; }

 private:
  friend approximate::Access;
  approximate::MeanFieldFigures figures_;
};

/// It has converged if R-hat is at most 1.05 and there are 100 effective samples, in the worst coordinate.
class GaussianChainPosterior : public GaussianApproximation {
 public:
  using GaussianApproximation::GaussianApproximation;

  /// Of the variable's mean.
  template <int N>
  [[nodiscard]] auto standard_error(const RealVariable<N>& variable) const {
    return gaussian::value_of<N>(
        {&figures_.standard_errors[variables().first_coordinate(variables().index_of(variable))],
         variable.dimension()});
  }
  /// In the worst coordinate.
  [[nodiscard]] double effective_sample_size() const noexcept { return figures_.effective_sample_size; }
  /// Over the halves of the chains, in the worst coordinate.
  [[nodiscard]] double r_hat() const noexcept { return figures_.r_hat; }

 private:
  friend approximate::Access;
  approximate::SampleFigures figures_;
};

namespace gaussian {

/// What the three share. `Derived::solve(evidence, targets, threads, result)` does the work.
template <typename Derived, GaussianModel Model, typename Options, typename Result>
class IterativeEngine {
  static_assert(!Model::is_hybrid, "sepset: a hybrid network takes JunctionTree or VariableElimination");

 public:
  /// It holds the latest answer.
  using Workspace = std::optional<Result>;

  /// The model's.
  [[nodiscard]] const Registry& variables() const noexcept { return exact_.variables(); }
  /// The same, for what outlives it.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept {
    return exact_.shared_variables();
  }
  /// As they were given.
  [[nodiscard]] const Options& options() const noexcept { return options_; }
  /// One for each thread.
  [[nodiscard]] Workspace make_workspace() const { return {}; }
  /// Takes the model's new numbers. Throws `InvalidModel` if its variables or scopes differ.
  void update(const Model& model) { exact_.update(model); }

  /// Throws `InvalidModel` for a field that is improper. One whose diagonal does not prove it proper is
  /// eliminated exactly to find that out, if it fits the memory limit.
  [[nodiscard]] Result infer(EvidenceView evidence = {}, const Query& query = {}) const {
    Evidence scratch{*this};
    const Evidence& resolved = evidence.resolve(scratch);
    if constexpr (!Model::is_directed) {
      try {
        if (!whole(resolved).is_dominant()) static_cast<void>(exact_.log_partition(resolved));
      } catch (const OverBudget&) {
        // Only divergence can then show it.
      }
    }
    Result result{shared_variables()};
    static_cast<const Derived&>(*this).solve(resolved, targets_of(query, options_.targets, variables()),
                                             query.threads != 0 ? query.threads : options_.threads, result);
    return result;
  }
  /// The same, valid until the workspace is next used.
  const Result& infer(EvidenceView evidence, Workspace& workspace, const Query& query = {}) const {
    return workspace.emplace(infer(evidence, query));
  }

 protected:
  using Number = std::conditional_t<Model::is_hybrid, Model, double>;  // Compiled only if used.

  IterativeEngine(const Model& model, Options options)
      : options_(std::move(options)),
        exact_(model, {.targets = options_.targets, .memory_limit = options_.memory_limit}) {
    if constexpr (requires { options_.tolerance; }) approximate::require_stopping_rule(options_);
    if constexpr (requires { options_.blocks; }) {
      if (!options_.blocks.empty())
        detail::fail<InvalidArgument>({"real variables take no blocks; make a block one vector variable"});
    }
  }

  [[nodiscard]] const Engine<Model, SearchedOrder>& exact() const noexcept { return exact_; }
  [[nodiscard]] Quadratic<Number> whole(const Evidence& evidence) const {
    return {exact_.terms(), evidence,
            [](const Quadratic<Number>& /*problem*/, Index /*term*/) { return true; }};
  }

 private:
  Options options_;
  Engine<Model, SearchedOrder> exact_;
};

}  // namespace gaussian

/// On a forest its two passes are the exact engine's. Otherwise sweeps alternate in direction, and a restart
/// adds damping. `infer` throws `SearchFailed` if the beliefs cease to be distributions.
template <GaussianModel Model>
class BeliefPropagation<Model, SumProduct, SequentialSchedule>
    : public gaussian::IterativeEngine<BeliefPropagation<Model>, Model, PropagationOptions, GaussianBeliefs> {
  using Base = typename BeliefPropagation::IterativeEngine;

 public:
  explicit BeliefPropagation(const Model& model, PropagationOptions options = {})
      : Base(model, std::move(options)) {}

 private:
  friend Base;

  void solve(const Evidence& evidence, std::span<const Index> targets, unsigned /*threads*/,
             GaussianBeliefs& beliefs) const {
    const PropagationOptions& options = this->options();
    auto& figures = approximate::Access::figures(beliefs);
    Outcome& outcome = approximate::Access::outcome<GaussianApproximation>(beliefs);
    gaussian::Propagation<typename Base::Number> run{this->exact().terms(), evidence};
    if (run.is_forest()) {
      auto posterior = this->exact().infer(evidence, {.targets = {this->variables(), targets}});
      figures.log_partition = posterior.log_partition();
      static_cast<gaussian::RealMarginals&>(beliefs) = std::move(posterior);
      outcome = {true, true, 2};
      return;
    }
    bool goes = true;
    double damping = options.damping;
    for (unsigned start = 0; goes && start <= options.restarts && !outcome.converged;
         ++start, damping = (1 + damping) / 2) {
      run.reset();
      for (std::size_t sweep = 0; goes && sweep < options.max_iterations && !outcome.converged; ++sweep) {
        figures.residual = run.sweep(sweep % 2 == 1, damping);
        outcome.converged = figures.residual <= options.tolerance;
        goes = detail::goes_on(options.progress, ++outcome.iterations, figures.residual);
        if (run.has_diverged()) break;
      }
    }
    figures.log_partition = run.report(beliefs, targets);
  }
};

/// Its bound has one maximum, so restarts change nothing.
template <GaussianModel Model>
class MeanField<Model>
    : public gaussian::IterativeEngine<MeanField<Model>, Model, MeanFieldOptions, GaussianMeanField> {
  using Base = typename MeanField::IterativeEngine;

 public:
  explicit MeanField(const Model& model, MeanFieldOptions options = {}) : Base(model, std::move(options)) {}

 private:
  friend Base;

  void solve(const Evidence& evidence, std::span<const Index> targets, unsigned /*threads*/,
             GaussianMeanField& result) const {
    const auto problem = this->whole(evidence);
    const gaussian::SiteConditionals<typename Base::Number> sites{problem, this->variables()};
    PlainVector<double> means(problem.coordinates.size());
    const auto bound = [&] {
      double sum = problem.log_scale;
      for (Index row = 0; row < means.size(); ++row) {
        const Index site = problem.site_of[row];
        sum += problem.information[row] * means[row] + log_two_pi / 2 -
               std::log(sites.root(site)[std::size_t{row - problem.first(site)} * (problem.size(site) + 1)]);
        problem.for_each_in_row(
            row, [&](Index column, double value) { sum -= value * means[row] * means[column] / 2; });
      }
      return sum;
    };
    const MeanFieldOptions& options = this->options();
    auto& figures = approximate::Access::figures(result);
    Outcome& outcome = approximate::Access::outcome<GaussianApproximation>(result);
    figures.residual = HUGE_VAL;
    do {
      const double last = std::exchange(figures.residual, sites.sweep(means, [] { return 0.0; }));
      // Tightly coupled means creep, so the steps still to come count too, as a geometric series.
      const double shrinkage = last > options.tolerance ? 0 : 1 - figures.residual / last;
      outcome.converged = figures.residual <= options.tolerance * std::max(1e-7, shrinkage);
      ++outcome.iterations;
    } while ((!options.progress || options.progress({outcome.iterations, bound()})) && !outcome.converged &&
             outcome.iterations < options.max_iterations);
    figures.lower_bound = bound();
    if (!std::isfinite(figures.lower_bound))
      detail::fail<InvalidModel>({"mean field diverged, so the model is improper"});
    problem.report(result, targets, means, [&](Index site, Index i) {
      return gaussian::inverse_column(sites.root(site), problem.size(site), problem.size(site), i);
    });
  }
};

/// It draws each variable's coordinates together.
template <GaussianModel Model>
class GibbsSampler<Model, SystematicScan>
    : public gaussian::IterativeEngine<GibbsSampler<Model>, Model, GibbsOptions, GaussianChainPosterior> {
  using Base = typename GibbsSampler::IterativeEngine;

 public:
  explicit GibbsSampler(const Model& model, GibbsOptions options = {}) : Base(model, std::move(options)) {
    approximate::require_chains(this->options());
  }

 private:
  friend Base;

  void solve(const Evidence& evidence, std::span<const Index> targets, unsigned threads,
             GaussianChainPosterior& result) const {
    const auto problem = this->whole(evidence);
    const gaussian::Chains<typename Base::Number> chains{problem, this->variables(), this->options(), threads};
    problem.report(result, targets, chains.means, [&](Index site, Index i) {
      PlainVector<double> row;
      for (Index j = 0; j < problem.size(site); ++j) row.push_back(chains.covariance(site, i, j));
      return row;
    });
    auto& figures = approximate::Access::figures(result);
    for (const Index local : problem.locals)
      figures.standard_errors.push_back(local == no_index ? 0 : chains.standard_errors[local]);
    figures.r_hat = chains.r_hat;
    figures.effective_sample_size = chains.effective_sample_size;
    approximate::Access::outcome<GaussianApproximation>(result) = {
        false, approximate::have_mixed(figures) && this->options().chains > 1, chains.sweeps};
  }
};

}  // namespace sepset
