#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "sepset/core/parallel.hpp"
#include "sepset/data/dataset.hpp"
#include "sepset/factor/table_factor.hpp"
#include "sepset/infer/exact/adjoints.hpp"
#include "sepset/infer/exact/batch.hpp"
#include "sepset/infer/exact/ranking.hpp"
#include "sepset/infer/exact/workspace.hpp"
#include "sepset/infer/marginal_map.hpp"
#include "sepset/plan/constrained_order.hpp"

namespace sepset {

namespace exact {

/// The queries of `VariableElimination` and `JunctionTree`.
///
/// An engine owns a copy of the model's numbers. A const engine may be shared by threads that each have their
/// own workspace. With a workspace, a result is valid until that is next used, and a repeated query allocates
/// nothing while the observed set stays the same.
template <FactorGraphModel Model, Semiring<typename Model::Scalar> S>
class Engine {
 public:
  using Scalar = typename Model::Scalar;
  using Workspace = exact::Workspace<Model, S>;
  using Posterior = sepset::Posterior<Scalar, S, Model::is_directed>;
  using Explanation = sepset::Explanation<Scalar, S>;
  static constexpr bool is_probabilistic = std::same_as<S, SumProduct> && std::floating_point<Scalar>;

  [[nodiscard]] const Registry& variables() const noexcept { return runner_.variables(); }
  [[nodiscard]] std::shared_ptr<const Registry> shared_variables() const noexcept {
    return runner_.shared_variables();
  }
  [[nodiscard]] Workspace make_workspace() const { return {}; }

  /// The targets' marginals and the total, in one forward and at most one downward pass.
  const Posterior& infer(EvidenceView evidence, Workspace& workspace, const Query& query = {}) const {
    Contents& contents = contents_of(workspace);
    const Question question{Task::marginals, runner_.targets_of(query, contents.targets)};
    const Evidence& resolved = evidence.resolve(contents.scratch);
    Scalar* const marginals = contents.posterior.start(question.targets);
    contents.posterior.finish(
        runner_.template solve<S>(question, resolved, contents, query.threads, beliefs_to(marginals),
                                  {{marginals, variables().state_count()}, true}),
        resolved.states());
    return contents.posterior;
  }

  [[nodiscard]] Posterior infer(EvidenceView evidence = {}, const Query& query = {}) const {
    Workspace workspace;
    infer(evidence, workspace, query);
    return std::move(workspace.contents_->posterior);
  }

  /// The log of the sum over all assignments that agree with the evidence, by the forward pass alone.
  [[nodiscard]] LogScalar<Scalar> log_partition(
      EvidenceView evidence, Workspace& workspace) const requires std::same_as<S, SumProduct> {
    Contents& contents = contents_of(workspace);
    return detail::log_total<S, Scalar>(runner_.template solve<S>(
        {Task::partition}, evidence.resolve(contents.scratch), contents, 0, beliefs_to(nullptr)));
  }
  [[nodiscard]] LogScalar<Scalar> log_partition(
      EvidenceView evidence = {}) const requires std::same_as<S, SumProduct> {
    Workspace workspace;
    return log_partition(evidence, workspace);
  }

  /// log P(e), for a Bayesian network.
  [[nodiscard]] LogScalar<Scalar> log_evidence(EvidenceView evidence,
                                               Workspace& workspace) const requires DirectedModel<Model> {
    return log_partition(evidence, workspace);
  }
  [[nodiscard]] LogScalar<Scalar> log_evidence(EvidenceView evidence = {}) const requires DirectedModel<Model> {
    return log_partition(evidence);
  }

  /// The most probable assignment of all variables that agrees with the evidence.
  const Explanation& mpe(EvidenceView evidence, Workspace& workspace) const requires HasMaximising<S> {
    Contents& contents = contents_of(workspace);
    if constexpr (detail::HoldsChains<Model>) {
      if (runner_.summed_model()) {
        auto& second = maximiser(contents);
        return second.engine.mpe(evidence, second.workspace);
      }
    }
    const Evidence& resolved = evidence.resolve(contents.scratch);
    State* const states = start_states(resolved, contents.states);

    contents.explanation.set(
        states, runner_.template solve<typename S::Maximising>(
                    {Task::mpe}, resolved, contents, 0, choose_best(states), {.states = contents.states}));
    return contents.explanation;
  }
  [[nodiscard]] Explanation mpe(EvidenceView evidence = {}) const requires HasMaximising<S> {
    Workspace workspace;
    return mpe(evidence, workspace);
  }

  /// The `count` most probable assignments that agree with the evidence, the best first; fewer if no more are
  /// possible. It takes the forward pass of `mpe`, and a traceback for each.
  [[nodiscard]] std::vector<Explanation> k_best(std::size_t count,
                                                EvidenceView evidence = {}) const requires is_probabilistic {
    if constexpr (detail::HoldsChains<Model>) {
      if (runner_.summed_model()) return Engine{runner_.for_maxima()}.k_best(count, evidence);
    }
    Workspace workspace;
    Contents& contents = contents_of(workspace);
    const Evidence& resolved = evidence.resolve(contents.scratch);
    State* const states = start_states(resolved, contents.states);
    std::vector<Explanation> ranked;
    const auto rank = [&]<typename T>(const Executor<MaxProduct, T>& executor, const Program& program) {
      detail::Total<S, Scalar> best;
      if (!executor.prepare_traceback(program.traces) ||
          !multiply_roots<S, T>(program.roots, executor.slots, best))
        return false;
      Ranking<T> ranking{program, executor.slots, count};
      for (double loss = 0; ranked.size() < count && (loss = ranking.next(states)) > -HUGE_VAL;)
        ranked.emplace_back(shared_variables()).set(states, best * decltype(best)::from_energy(-loss));
      return true;
    };
    runner_.template solve<MaxProduct>({.task = Task::mpe, .may_condition = false}, resolved, contents, 0,
                                       rank);
    return ranked;
  }

  /// The most probable states of these variables, with the others summed out. They must be eliminated last, so
  /// it can cost far more than `mpe`; `cost` with `Task::marginal_map` says how much.
  [[nodiscard]] MarginalMap<Scalar> marginal_map(
      const Scope& scope, EvidenceView evidence,
      Workspace& workspace) const requires std::same_as<S, SumProduct> {
    Contents& contents = contents_of(workspace);
    const std::vector<Index> indices = scope.indices_in(variables());
    const Evidence& resolved = evidence.resolve(contents.scratch);
    State* const states = start_states(resolved, contents.states);
    contents.explanation.set(
        states, runner_.template solve<SumThenMax>(question_for(Task::marginal_map, indices), resolved,
                                                   contents, 0, choose_best(states)));
    return {scope, contents.explanation};
  }
  [[nodiscard]] MarginalMap<Scalar> marginal_map(
      const Scope& scope, EvidenceView evidence = {}) const requires std::same_as<S, SumProduct> {
    Workspace workspace;
    return marginal_map(scope, evidence, workspace);
  }

  /// The derivatives of `log_partition` by every table entry, for about the cost of all marginals.
  /// Throws `ImpossibleEvidence`.
  [[nodiscard]] auto log_partition_gradient(EvidenceView evidence,
                                            Workspace& workspace) const requires is_probabilistic {
    Contents& contents = contents_of(workspace);
    const Evidence& resolved = evidence.resolve(contents.scratch);
    runner_.fitting_plan(question_for(Task::gradient, {}), resolved, contents.plans, "the gradient");
    Gradient<Scalar, Model::is_directed> gradient{runner_.planner(), shared_variables()};
    const WriteGradient<Scalar, Model::is_directed> write{planner().structure(), resolved.states(), gradient};
    const auto total =
        runner_.template solve<S>(question_for(Task::gradient, {}), resolved, contents, 0, write);
    if (total.is_zero()) detail::refuse_impossible();
    gradient.value = total.log();
    return gradient;
  }
  [[nodiscard]] auto log_partition_gradient(EvidenceView evidence = {}) const requires is_probabilistic {
    Workspace workspace;
    return log_partition_gradient(evidence, workspace);
  }

  /// Their sum over the rows of a data set, each times its weight, on one thread; `by_log` is then the expected
  /// counts.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] auto log_partition_gradient(const Cases& cases) const requires is_probabilistic {
    Batch<Engine> rows = batch(cases, 1);
    Gradient<Scalar, Model::is_directed> sum{runner_.planner(), shared_variables()};
    rows.add_gradients(sum);
    return sum;
  }

  /// The derivatives of P(`target` | evidence) by every table entry. Throws `ImpossibleEvidence`.
  [[nodiscard]] auto sensitivity(const Observation& target,
                                 EvidenceView evidence = {}) const requires is_probabilistic {
    Workspace workspace;
    Evidence narrowed = evidence.resolve(contents_of(workspace).scratch);
    const Index index = variables().index_of(target.variable);
    const State state = detail::state_of(target);
    std::vector<double> weights(narrowed.likelihood(index).begin(), narrowed.likelihood(index).end());
    const bool is_observed = narrowed.states()[index] != unobserved;
    // With a weight on the target throughout, all passes share one plan.
    if (weights.empty()) weights.assign(target.variable.cardinality(), 1);
    if (!is_observed) narrowed.observe_likelihood(target.variable, weights);
    const auto whole = log_partition_gradient(narrowed, workspace);
    const Scalar probability =
        infer(narrowed, workspace, {.targets = {target.variable}}).marginal(target.variable)[state];
    // An event of probability zero has no log to differentiate, but its complement has.
    for (State other = 0; other < weights.size(); ++other)
      weights[other] *= (other == state) == (probability > 0) ? 1 : 0;
    auto gradient =
        is_observed ? whole
                    : log_partition_gradient(narrowed.observe_likelihood(target.variable, weights), workspace);
    gradient.subtract(whole, probability > 0 ? probability : -1);
    gradient.value = probability;
    return gradient;
  }

  /// The joint posterior of any variables, in their given order. Throws `ImpossibleEvidence`.
  [[nodiscard]] TableFactor<Scalar> joint(const Scope& scope, EvidenceView evidence,
                                          Workspace& workspace) const {
    Contents& contents = contents_of(workspace);
    const std::vector<Index> indices = scope.indices_in(variables());
    const Question question{scope.empty() ? Task::partition : Task::marginals, {}, indices};
    const Evidence& resolved = evidence.resolve(contents.scratch);
    runner_.fitting_plan(question, resolved, contents.plans, "the query");
    std::vector<Scalar> values(entry_count(scope.extents()));
    const auto total = runner_.template solve<S>(question, resolved, contents, 0,
                                                 beliefs_to(scope.empty() ? nullptr : values.data()), {values});
    if (detail::is_zero<S, Scalar>(total)) detail::refuse_impossible();
    if (scope.empty()) values[0] = detail::certainty<S, Scalar>(total);
    return {scope, std::move(values), EnergySemiring<S> ? Entries::energies : Entries::potentials};
  }
  [[nodiscard]] TableFactor<Scalar> joint(const Scope& scope, EvidenceView evidence = {}) const {
    Workspace workspace;
    return joint(scope, evidence, workspace);
  }

  /// A posterior for each row of a data set. Rows may observe different variables, and do not affect each
  /// other. Blocks of rows go to threads and, where that is cheaper than single queries, a row to each SIMD
  /// lane.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] BatchPosterior<Scalar, Model::is_directed> infer(
      const Cases& cases, const Query& query = {}) const requires std::same_as<S, SumProduct> {
    PlainVector<Index> targets;
    return batch(cases, query.threads)
        .template marginals<Model::is_directed>(runner_.targets_of(query, targets), query);
  }
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] CaseLogs<Scalar> log_partition(
      const Cases& cases, const BatchOptions& options = {}) const requires std::same_as<S, SumProduct> {
    return batch(cases, options.threads).log_partitions();
  }
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] CaseLogs<Scalar> log_evidence(
      const Cases& cases, const BatchOptions& options = {}) const requires DirectedModel<Model> {
    return log_partition(cases, options);
  }
  /// Each row completed by its most probable explanation.
  template <std::same_as<Dataset> Cases>
  [[nodiscard]] Imputation<Scalar> mpe(
      const Cases& cases, const BatchOptions& options = {}) const requires std::same_as<S, SumProduct> {
    if constexpr (detail::HoldsChains<Model>) {
      if (runner_.summed_model()) return Engine{runner_.for_maxima()}.mpe(cases, options);
    }
    return batch(cases, options.threads).explanations();
  }

  /// Independent, exact draws from the posterior: one forward pass, and a traceback for each.
  /// Throws `ImpossibleEvidence`.
  [[nodiscard]] Dataset sample(EvidenceView evidence, std::size_t count,
                               const SampleOptions& options = {}) const requires std::same_as<S, SumProduct> {
    Workspace workspace;
    Contents& contents = contents_of(workspace);
    const Evidence& resolved = evidence.resolve(contents.scratch);
    Dataset cases{*this, count};
    draw_with(resolved, contents, options.threads, [&](const auto& draw_into) {
      parallel_for(count, runner_.threads_for(options.threads), [&](std::size_t begin, std::size_t end) {
        PlainVector<State> drawn;
        State* const states = start_states(resolved, drawn);
        for (std::size_t row = begin; row < end; ++row) {
          draw_into(states, RandomStream{options.seed}.substream(options.first_row + row));
          cases.store(row, drawn);
        }
      });
    });
    return cases;
  }

  /// One such draw: a state for each variable, in the workspace.
  [[nodiscard]] std::span<const State> draw(EvidenceView evidence, Workspace& workspace,
                                            RandomStream random) const requires std::same_as<S, SumProduct> {
    Contents& contents = contents_of(workspace);
    const Evidence& resolved = evidence.resolve(contents.scratch);
    State* const states = start_states(resolved, contents.states);
    draw_with(resolved, contents, 0, [&](const auto& draw_into) { draw_into(states, random); });
    return {states, variables().size()};
  }

  /// What a query would take. It plans but allocates no table; a workspace keeps the plan for the query itself.
  [[nodiscard]] Cost cost(EvidenceView evidence, Workspace& workspace, const Query& query = {},
                          Task task = Task::marginals) const {
    Contents& contents = contents_of(workspace);
    if constexpr (detail::HoldsChains<Model>) {
      if (runner_.summed_model() && task == Task::mpe) {
        auto& second = maximiser(contents);
        return second.engine.cost(evidence, second.workspace, query, task);
      }
    }
    return runner_.cost_of(question_for(task, runner_.targets_of(query, contents.targets)), evidence, contents);
  }
  [[nodiscard]] Cost cost(EvidenceView evidence = {}, const Query& query = {},
                          Task task = Task::marginals) const {
    Workspace workspace;
    return cost(evidence, workspace, query, task);
  }

  /// What `joint` would take.
  [[nodiscard]] Cost joint_cost(const Scope& scope, EvidenceView evidence = {}) const {
    Workspace workspace;
    return runner_.cost_of(
        {scope.empty() ? Task::partition : Task::marginals, {}, scope.indices_in(variables())}, evidence,
        contents_of(workspace));
  }

  /// Takes the model's new numbers and keeps every plan. Another model, such as the same file read again, may
  /// give them; its handles and evidence then work too, and workspaces start afresh. Throws `InvalidModel`, and
  /// changes nothing, if the variables or scopes differ.
  void update(const Model& model) { runner_.update(model); }

 protected:
  Engine(const Model& model, ErasedOrdering ordering, ExactOptions options, bool keeps_general_tree)
      : runner_(model, std::move(ordering), std::move(options), keeps_general_tree) {}

  [[nodiscard]] const Planner& planner() const noexcept { return *runner_.planner(); }

 private:
  using Contents = typename Workspace::Contents;

  explicit Engine(Runner<Model, S> runner) noexcept : runner_(std::move(runner)) {}

  Contents& contents_of(Workspace& workspace) const { return workspace.contents_for(runner_); }

  auto& maximiser(Contents& contents) const {
    if (!contents.maximiser || contents.maximiser->model != runner_.summed_model())
      contents.maximiser.reset(
          new typename Workspace::Maximiser{runner_.summed_model(), Engine{runner_.for_maxima()}});
    return *contents.maximiser;
  }

  static Question question_for(Task task, std::span<const Index> targets) noexcept {
    const auto order_deferring = [](const Planner& planner, const plan::Reduction& problem,
                                    const VertexFlags& deferred) {
      return plan::order_deferring(problem, deferred,
                                   [&](const plan::Reduction& joined) { return planner.order(joined); });
    };
    return {task, targets, {}, task <= Task::mpe, order_deferring};
  }

  static auto choose_best(State* states) noexcept {
    return [states](const auto& executor, const Program& program) {
      if (!executor.prepare_traceback(program.traces)) return false;
      trace_back(program.traces, program.trace_axes.data(), executor.slots, states,
                 ChooseBest<typename S::Maximising>{});
      return true;
    };
  }

  /// The observed states, and room for the others and the auxiliary ones.
  State* start_states(const Evidence& evidence, PlainVector<State>& states) const {
    states.assign(evidence.states());
    for (State& state : states) state = state == unobserved ? 0 : state;
    states.resize(planner().structure().variable_count());
    return states.data();
  }

  /// Runs the forward pass, and hands `use` a callable `(states, random)` that draws.
  template <typename Use>
  void draw_with(const Evidence& evidence, Contents& contents, unsigned threads, const Use& use) const {
    const auto finish = [&](const auto& executor, const Program& program) {
      if (!executor.prepare_traceback(program.traces)) return false;
      use([&](State* states, RandomStream random) {
        trace_back(program.traces, program.trace_axes.data(), executor.slots, states, ChooseAtRandom{random});
      });
      return true;
    };
    if (detail::is_zero<S, Scalar>(runner_.template solve<S>({.task = Task::mpe, .may_condition = false},
                                                             evidence, contents, threads, finish)))
      detail::refuse_impossible();
  }

  [[nodiscard]] WriteBeliefs<S, Scalar> beliefs_to(Scalar* beliefs) const noexcept {
    return {variables(), beliefs};
  }

  [[nodiscard]] Batch<Engine> batch(const Dataset& cases, unsigned threads) const {
    return {Engine{runner_.on_threads(threads)},
            planner(),
            runner_.snapshot(),
            cases,
            runner_.options().memory_limit,
            runner_.threads_for(threads)};
  }

  Runner<Model, S> runner_;
};

}  // namespace exact

/// A `JunctionTree` or a `VariableElimination`, for functions that take either.
template <FactorGraphModel Model = BayesianNetwork<>, Semiring<typename Model::Scalar> S = SumProduct>
using ExactEngine = exact::Engine<Model, S>;

}  // namespace sepset
