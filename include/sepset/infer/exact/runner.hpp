#pragma once

#include <memory>
#include <span>
#include <utility>

#include "sepset/infer/exact/conditioning.hpp"
#include "sepset/infer/exact/options.hpp"
#include "sepset/infer/exact/solver.hpp"

namespace sepset::exact {

/// What one thread needs to run questions.
template <typename S, typename Scalar>
struct Buffers {
  explicit Buffers(std::shared_ptr<const Registry> variables) : scratch(std::move(variables)) {}

  PlanCache plans;
  Evidence scratch;
  Solver<S, Scalar> solver;
};

/// An engine's planner and its copy of the numbers. It runs any question within the memory limit.
template <FactorGraphModel Model, Semiring<typename Model::Scalar> S>
class Runner {
  using Scalar = typename Model::Scalar;

 public:
  SEPSET_NOINLINE Runner(const Model& model, ErasedOrdering ordering, ExactOptions options,
                         bool keeps_general_tree, detail::Splitting splitting = detail::splitting_for<S>)
      : variables_(model.shared_variables()), options_(std::move(options)) {
    const detail::Decomposition pieces{model, options_.splits_chains ? splitting : detail::Splitting::none};
    plan::Structure structure = structure_of(pieces);
    take_numbers(model, pieces, structure);
    if constexpr (detail::HoldsChains<Model>)
      own_structure_ = detail::make_shared<const plan::Structure>(structure_of(model));
    planner_ = detail::make_shared<const Planner>(
        model.shared_variables(), std::move(structure), std::move(ordering),
        Planner::Traits{keeps_general_tree, std::same_as<S, SumProduct>, WeightSemiring<S>,
                        options_.memory_limit / sizeof(Scalar),
                        Guarded<S, Scalar> ? options_.operation_limit : 0});
    for (const Variable<>& target : options_.targets) static_cast<void>(variables().index_of(target));
  }

  [[nodiscard]] const Registry& variables() const noexcept { return *variables_; }
  [[nodiscard]] const std::shared_ptr<const Registry>& shared_variables() const noexcept { return variables_; }
  [[nodiscard]] const ExactOptions& options() const noexcept { return options_; }
  [[nodiscard]] const std::shared_ptr<const Planner>& planner() const noexcept { return planner_; }
  /// Null unless the auxiliary variables are right only for sums, so that maxima need `for_maxima`.
  [[nodiscard]] const std::shared_ptr<const Model>& summed_model() const noexcept { return summed_model_; }

  /// Throws `OverBudget` if the tables did not fit.
  [[nodiscard]] const Snapshot<S, Scalar>& snapshot() const {
    if (!snapshot_->is_loaded()) refuse_expansion();
    return *snapshot_;
  }

  /// Its tables may be huge, so it is built only when asked for.
  [[nodiscard]] Runner for_maxima() const {
    ExactOptions options = options_;
    options.targets = {};
    Runner second{*summed_model_, planner_->ordering(), std::move(options), false,
                  detail::Splitting::for_maxima};
    second.variables_ = variables_;
    return second;
  }

  [[nodiscard]] Runner on_threads(unsigned threads) const {
    Runner copy = *this;
    copy.options_.threads = threads_for(threads);
    return copy;
  }
  [[nodiscard]] unsigned threads_for(unsigned requested) const noexcept {
    return requested == 0 ? options_.threads : requested;
  }

  std::span<const Index> targets_of(const Query& query, PlainVector<Index>& indices) const {
    indices.clear();
    for (const Variable<>& target : query.targets.empty() ? options_.targets : query.targets)
      indices.push_back(variables().index_of(target));
    return indices;
  }

  void update(const Model& model) {
    const Registry& others = *model.shared_variables();
    const detail::Decomposition pieces{
        model, options_.splits_chains ? detail::splitting_for<S> : detail::Splitting::none};
    if (!variables_->looks_like(others) ||
        !(structure_of(model) == (own_structure_ ? *own_structure_ : planner_->structure()))) {
      detail::fail<InvalidModel>(
          {"update needs the same variables, labels and scopes, in the same order; build a new engine for "
           "another structure"});
    }
    const auto variables = Registry::twinned(variables_, model.shared_variables());
    if constexpr (detail::HoldsChains<Model>) {
      // A chain's numbers can change its tallies.
      if (plan::Structure structure = structure_of(pieces); !(structure == planner_->structure())) {
        take_numbers(model, pieces, structure);
        planner_ = detail::make_shared<const Planner>(planner_->variables(), std::move(structure),
                                                      planner_->ordering(), planner_->traits());
        variables_ = variables;
        return;
      }
    }
    take_numbers(model, pieces, planner_->structure());
    variables_ = variables;
  }

  Cost cost_of(const Question& question, EvidenceView evidence, Buffers<S, Scalar>& buffers) const {
    Cost cost = planner_->cost(planner_->plan(question, evidence.resolve(buffers.scratch), buffers.plans),
                               question.task, sizeof(Scalar));
    if (!snapshot_->is_loaded())
      cost.bytes += static_cast<double>(snapshot_->layout().expanded) * sizeof(Scalar);
    return cost;
  }

  /// Throws `OverBudget` unless the question's plan fits. `subject` begins the message.
  const Plan& fitting_plan(const Question& question, const Evidence& evidence, PlanCache& plans,
                           const char* subject) const {
    static_cast<void>(snapshot());
    const Plan& plan = planner_->plan(question, evidence, plans);
    planner_->require_room(plan, sizeof(Scalar), options_.memory_limit, subject);
    return plan;
  }

  /// The forward pass in `Pass`, and then `finish`. If it takes several passes, `results` are put together.
  template <typename Pass, typename Finish>
  detail::Total<S, Scalar> solve(Question question, const Evidence& evidence, Buffers<S, Scalar>& buffers,
                                 unsigned threads, const Finish& finish,
                                 [[maybe_unused]] PassResults<Scalar> results = {}) const {
    const Plan& plan = fitting_plan(question, evidence, buffers.plans, "the query");
    const auto pass = [&](const Evidence& conditioned) {
      Job<S, Scalar> job{*planner_, plan, conditioned, options_.memory_limit, threads_for(threads)};
      buffers.solver.template solve<Pass>(snapshot_, job, finish);
      return job.total;
    };
    if constexpr (Guarded<S, Scalar>) {
      try {
        if (plan.cutset.empty()) return pass(evidence);
        if (options_.before_passes) options_.before_passes(planner_->cost(plan, question.task, sizeof(Scalar)));
        return run_passes<Pass>(plan.cutset, evidence, results, pass);
      } catch (const OverBudget&) {
        // The redo in a wider type did not fit, but may in more passes.
        if (!question.may_condition || question.widening > 1) throw;
        question.widening = sizeof(detail::WideOf<Scalar>) / sizeof(Scalar);
      }
      return solve<Pass>(question, evidence, buffers, threads, finish, results);
    } else {
      return pass(evidence);
    }
  }

 private:
  void take_numbers([[maybe_unused]] const Model& model, const detail::Decomposition<Model>& pieces,
                    const plan::Structure& structure) {
    snapshot_ = detail::make_shared<const Snapshot<S, Scalar>>(pieces, structure, options_.memory_limit);
    if constexpr (detail::HoldsChains<Model>)
      summed_model_ = pieces.keeps_maxima() ? nullptr : detail::make_shared<const Model>(model);
  }

  [[noreturn]] SEPSET_COLD void refuse_expansion() const {
    const TableLayout& layout = snapshot_->layout();
    Index largest = 0;
    for (Index table = 0; table < layout.blocks.size(); ++table) {
      if (layout.blocks[table].size > layout.blocks[largest].size) largest = table;
    }
    PlainVector<Index> scope;
    for (const Index variable : planner_->structure().scopes[layout.owners[largest]]) {
      if (variable < variables().size()) scope.push_back(variable);
    }
    planner_->refuse("expanding the model's factors to tables", true,
                     static_cast<double>(layout.expanded) * sizeof(Scalar), options_.memory_limit, scope);
  }

  std::shared_ptr<const Registry> variables_;
  ExactOptions options_;
  std::shared_ptr<const Snapshot<S, Scalar>> snapshot_;
  std::shared_ptr<const Planner> planner_;
  std::shared_ptr<const plan::Structure>
      own_structure_;  // Before any chain was split, if the model can hold one.
  std::shared_ptr<const Model> summed_model_;
};

}  // namespace sepset::exact
