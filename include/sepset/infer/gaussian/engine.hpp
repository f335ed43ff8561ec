#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "sepset/factor/gaussian_factor.hpp"
#include "sepset/infer/gaussian/run.hpp"

namespace sepset::gaussian {

/// The distinct variables that a query names, else those of the engine's options, else all.
inline PlainVector<Index> targets_of(const Query& query, const Scope& usual, const Registry& variables) {
  const Scope& scope = query.targets.empty() ? usual : query.targets;
  VertexFlags is_named(variables.size(), scope.empty() ? 1 : 0);
  for (const Variable<>& variable : scope) is_named[variables.index_of(variable)] = 1;
  return PlainVector<Index>{flagged(is_named)};
}

/// The queries of `VariableElimination` and `JunctionTree` on a model with real variables. Each is planned for
/// its observed set, and a workspace keeps the latest plan. A query throws `InvalidModel`, naming a variable,
/// if what is unobserved has no proper distribution, and `OverBudget` before it allocates too much.
template <GaussianModel Model, OrderingPolicy Ordering>
class Engine {
  using Snapshot = gaussian::Snapshot<Model, Ordering>;

 public:
  /// What `infer` returns.
  using Posterior =
      std::conditional_t<Model::is_hybrid, HybridPosterior, GaussianPosterior<Model::is_directed>>;

  /// One thread's buffers, and its latest plan.
  class Workspace {
    friend Engine;
    std::shared_ptr<const void> shape_;
    std::optional<Evidence> scratch_;
    std::optional<Posterior> posterior_;
    std::optional<Run<Model, Ordering>> run_;
  };

  /// Throws `InvalidModel` for a missing distribution, never for cost.
  explicit Engine(const Model& model, ExactOptions options = {}, Ordering ordering = {})
      : model_(detail::make_shared<const Snapshot>(model)),
        options_(std::move(options)),
        ordering_(std::move(ordering)),
        ranks_(detail::make_shared<const PlainVector<Index>>(model_->ranks(ordering_))) {
    static_cast<void>(targets_of({}, options_.targets, variables()));
  }

  /// The model's.
  [[nodiscard]] const Registry& variables() const noexcept { return *model_->variables; }
  /// The same, for what outlives it.
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept { return model_->variables; }
  /// The engine's copy of the model's real part.
  [[nodiscard]] const GaussianTerms& terms() const noexcept { return model_->terms; }
  /// One for each thread.
  [[nodiscard]] Workspace make_workspace() const { return {}; }

  /// The targets' marginals and the total. The result is valid until the workspace is next used.
  const Posterior& infer(EvidenceView evidence, Workspace& workspace, const Query& query = {}) const {
    const Evidence& resolved = resolve(evidence, workspace);
    auto& run = run_for(resolved, workspace, targets_of(query, options_.targets, variables()), Task::marginals);
    Posterior& posterior = *workspace.posterior_;
    MomentBlocks& blocks = posterior.start(run.plan.request.targets);
    posterior.finish(total(run, resolved));
    if constexpr (Model::is_hybrid) {
      Scope discrete;
      for (const Index target : run.plan.request.targets) {
        if (!variables()[target].is_real()) discrete.push_back(variables()[target]);
      }
      posterior.set_discrete(std::nullopt);
      if (!discrete.empty())
        posterior.set_discrete(
            run.discrete.engine->infer(resolved, run.discrete.workspace, {discrete, query.threads}));
    }
    if (!posterior.is_impossible()) run.find_moments(resolved, blocks);
    return posterior;
  }
  /// The same without a workspace.
  [[nodiscard]] Posterior infer(EvidenceView evidence = {}, const Query& query = {}) const {
    Workspace workspace;
    infer(evidence, workspace, query);
    return std::move(*workspace.posterior_);
  }

  /// The log of the integral, and sum, over all that is unobserved.
  [[nodiscard]] double log_partition(EvidenceView evidence, Workspace& workspace) const {
    const Evidence& resolved = resolve(evidence, workspace);
    return total(run_for(resolved, workspace, {}, Task::partition), resolved);
  }
  /// The same without a workspace.
  [[nodiscard]] double log_partition(EvidenceView evidence = {}) const {
    Workspace workspace;
    return log_partition(evidence, workspace);
  }
  /// The log density of the evidence.
  [[nodiscard]] double log_evidence(EvidenceView evidence,
                                    Workspace& workspace) const requires Model::is_directed {
    return log_partition(evidence, workspace);
  }
  /// The same without a workspace.
  [[nodiscard]] double log_evidence(EvidenceView evidence = {}) const requires Model::is_directed {
    return log_partition(evidence);
  }

  /// The moments of these real variables' coordinates, in their given order. Throws `ImpossibleEvidence`.
  [[nodiscard]] Moments<> joint(const Scope& scope, EvidenceView evidence, Workspace& workspace) const {
    const Evidence& resolved = resolve(evidence, workspace);
    const std::size_t size = detail::coordinate_count(scope);
    auto& run =
        run_for(resolved, workspace, PlainVector<Index>{scope.indices_in(variables())}, Task::marginals, true);
    if (total(run, resolved) == -HUGE_VAL) detail::refuse_impossible();
    MomentBlocks block;
    block.add(size);
    run.find_moments(resolved, block);
    return block.at<Eigen::Dynamic>(0);
  }
  /// The same without a workspace.
  [[nodiscard]] Moments<> joint(const Scope& scope, EvidenceView evidence = {}) const {
    Workspace workspace;
    return joint(scope, evidence, workspace);
  }

  /// The point of highest density: for a Gaussian model all means, at a fraction of the cost of `infer`.
  [[nodiscard]] Mode mpe(EvidenceView evidence, Workspace& workspace) const {
    const Evidence& resolved = resolve(evidence, workspace);
    auto& run = run_for(resolved, workspace, {}, Task::mpe);
    double log_value = run.eliminate(*model_, resolved, true);
    PlainVector<State> states = run.buffers.states;
    if constexpr (Model::is_hybrid) {
      run.discrete.finish(options_, ordering_);
      const auto& best = run.discrete.engine->mpe(resolved, run.discrete.workspace);
      log_value = run.discrete.log_scale + best.log_value();
      if (!best.is_impossible()) states.assign(best.assignment().states());
    }
    run.complete(states, nullptr);
    return {shared_variables(), states, run.buffers.values, log_value};
  }
  /// The same without a workspace.
  [[nodiscard]] Mode mpe(EvidenceView evidence = {}) const {
    Workspace workspace;
    return mpe(evidence, workspace);
  }

  /// Independent, exact draws from the posterior. Throws `ImpossibleEvidence`.
  [[nodiscard]] Dataset sample(EvidenceView evidence, std::size_t count, Workspace& workspace,
                               const SampleOptions& options = {}) const {
    const Evidence& resolved = resolve(evidence, workspace);
    auto& run = run_for(resolved, workspace, {}, Task::mpe);
    static_cast<void>(total(run, resolved));
    Dataset cases{*this, count};
    PlainVector<State> states = run.buffers.states;
    for (std::size_t row = 0; row < count; ++row) {
      RandomStream random = RandomStream{options.seed}.substream(options.first_row + row);
      if constexpr (Model::is_hybrid)
        states.assign(run.discrete.engine->draw(resolved, run.discrete.workspace, RandomStream{random()}));
      run.complete(states, &random);
      cases.store(row, states, run.buffers.values);
    }
    return cases;
  }
  /// The same without a workspace.
  [[nodiscard]] Dataset sample(EvidenceView evidence, std::size_t count,
                               const SampleOptions& options = {}) const {
    Workspace workspace;
    return sample(evidence, count, workspace, options);
  }

  /// A posterior for each row.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] std::vector<Posterior> infer(const Cases& cases, const Query& query = {}) const {
    std::vector<Posterior> all(cases.size(), Posterior{shared_variables()});
    for_each_row(cases, query.threads, [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
      all[row] = infer(evidence, workspace, query);
    });
    return all;
  }
  /// The log of the integral for each row.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] std::vector<double> log_partition(const Cases& cases, const BatchOptions& options = {}) const {
    std::vector<double> all(cases.size());
    for_each_row(cases, options.threads, [&](std::size_t row, const Evidence& evidence, Workspace& workspace) {
      all[row] = log_partition(evidence, workspace);
    });
    return all;
  }
  /// The log density of each row.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] std::vector<double> log_evidence(
      const Cases& cases, const BatchOptions& options = {}) const requires Model::is_directed {
    return log_partition(cases, options);
  }

  /// Calls `visit(row, evidence, workspace)` on several threads. Rows that observe the same variables come
  /// together, and so share a plan.
  template <std::invocable<std::size_t, const Evidence&, Workspace&> Visit>
  void for_each_row(const Dataset& cases, unsigned threads, const Visit& visit) const {
    std::vector<std::pair<std::uint64_t, std::size_t>> rows(cases.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row].second = row;
      for (Index variable = 0; variable < cases.variables().size(); ++variable)
        rows[row].first += cases.column(variable)[row] == unobserved ? RandomStream{variable}() : 0;
    }
    std::sort(rows.begin(), rows.end());
    parallel_for(rows.size(), threads != 0 ? threads : options_.threads,
                 [&](std::size_t next, std::size_t end) {
                   Workspace workspace;
                   for (Evidence evidence{*this}; next < end; ++next) {
                     cases.load(rows[next].second, evidence);
                     visit(rows[next].second, evidence, workspace);
                   }
                 });
  }

  /// What eliminating the real variables would take. A clique's width and entries count coordinates, and
  /// `conditioned` is the largest set of discrete variables whose configurations are enumerated.
  [[nodiscard]] Cost cost(EvidenceView evidence = {}, const Query& query = {},
                          Task task = Task::marginals) const {
    Workspace workspace;
    const Evidence& resolved = resolve(evidence, workspace);
    return plan_for(resolved, workspace,
                    task == Task::marginals ? targets_of(query, options_.targets, variables())
                                            : PlainVector<Index>{},
                    task, false)
        .plan.cost;
  }

  /// Takes the model's new numbers and keeps the workspaces' plans. Throws `InvalidModel`, and changes nothing,
  /// if the variables or scopes differ.
  void update(const Model& model) {
    auto fresh = detail::make_shared<const Snapshot>(model);
    if (fresh->variables->size() != variables().size() || !fresh->variables->agrees_with(variables()) ||
        !fresh->terms.has_shape_of(terms()) || !(fresh->table_scopes == model_->table_scopes))
      detail::fail<InvalidModel>(
          {"the model is another one, or its variables or scopes have changed; build a new engine"});
    model_ = std::move(fresh);
  }

 private:
  const Evidence& resolve(EvidenceView evidence, Workspace& workspace) const {
    if (workspace.shape_ != ranks_) {
      workspace.run_.reset();
      workspace.scratch_.emplace(*this);
      workspace.posterior_.emplace(shared_variables());
      workspace.shape_ = ranks_;
    }
    return evidence.resolve(*workspace.scratch_);
  }

  auto& plan_for(const Evidence& evidence, Workspace& workspace, PlainVector<Index> targets, Task task,
                 bool is_joint) const {
    Request request{VertexFlags(variables().coordinate_count(), 1),
                    VertexFlags(variables().size()),
                    VertexFlags(variables().size()),
                    std::move(targets),
                    is_joint,
                    Model::is_directed && task != Task::mpe};
    for (Index variable = 0; variable < variables().size(); ++variable) {
      const std::span<const double> numbers = evidence.numbers(variable);
      for (Index i = 0; i < numbers.size(); ++i)
        request.is_free[variables().first_coordinate(variable) + i] = std::isnan(numbers[i]) ? 1 : 0;
      request.is_known[variable] = numbers.empty() ? 0 : 1;
      request.is_hidden[variable] =
          evidence.states()[variable] == unobserved && variables().cardinalities()[variable] > 1 ? 1 : 0;
    }
    if (workspace.run_ && workspace.run_->plan.request == request) return *workspace.run_;
    workspace.run_.reset();
    return workspace.run_.emplace(decltype(workspace.run_->plan){terms(), variables(), std::move(request),
                                                                 *ranks_, options_.memory_limit});
  }

  auto& run_for(const Evidence& evidence, Workspace& workspace, PlainVector<Index> targets, Task task,
                bool is_joint = false) const {
    auto& run = plan_for(evidence, workspace, std::move(targets), task, is_joint);
    const Cost& cost = run.plan.cost;
    const bool is_slow = cost.passes > 1 && cost.operations > std::max(options_.operation_limit, 1e9);
    if (!cost.is_lower_bound && cost.bytes <= static_cast<double>(options_.memory_limit) && !is_slow)
      return run;
    const bool blames_states = is_slow || 64 * cost.passes > cost.bytes;
    const std::string names = variables().name_list(
        Scope{blames_states ? cost.conditioned : cost.largest_clique}.indices_in(variables()));
    throw OverBudget{
        blames_states
            ? detail::text({"the query would enumerate ", cost.passes, " configurations of (", names,
                            "); observe some, or name fewer targets"})
            : detail::text({"the query needs at least ", byte_size(cost.bytes), ", over the limit of ",
                            byte_size(static_cast<double>(options_.memory_limit)), ", with a clique of (",
                            names, "); raise memory_limit, or use BeliefPropagation"}),
        cost.bytes};
  }

  double total(Run<Model, Ordering>& run, [[maybe_unused]] const Evidence& evidence) const {
    const double log_integral = run.eliminate(*model_, evidence, false);
    if constexpr (Model::is_hybrid) {
      run.discrete.finish(options_, ordering_);
      return run.discrete.log_scale + run.discrete.engine->log_partition(evidence, run.discrete.workspace);
    }
    return log_integral;
  }

  std::shared_ptr<const Snapshot> model_;
  ExactOptions options_;
  Ordering ordering_;
  std::shared_ptr<const PlainVector<Index>> ranks_;  // Its address also tells a workspace whose plan it holds.
};

}  // namespace sepset::gaussian
